from fastapi.testclient import TestClient
from shop import app, config

client = TestClient(app)


def test_the_cart_has_a_limit() -> None:
    with config.override({"max_items": 3}):
        assert client.get("/cart").json() == {"name": "Corner shop", "max_items": 3}
    assert client.get("/cart").json()["max_items"] == 10
