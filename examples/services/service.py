"""The shop in FastAPI. README.md shows how to run it."""

import hmac
import json
import logging
import os
from datetime import timedelta

from fastapi import FastAPI, Response
from prometheus_client import Counter, generate_latest
from pydantic import BaseModel, Field, SecretStr

from dagstack.config import Config, EtcdSource, TokenAuth, VaultSource, export_schema


class Shop(BaseModel):
    greeting: str = Field(min_length=1)
    max_items: int = Field(ge=1)
    signing_key: SecretStr = Field(min_length=1)
    cache_for: timedelta = timedelta(minutes=1)


def load() -> Config:
    sources, secret_sources = [], []
    if endpoints := os.environ.get("ETCDCTL_ENDPOINTS"):
        sources = [EtcdSource(endpoints, prefix) for prefix in ("/settings", "/switches")]
    if address := os.environ.get("VAULT_ADDR"):
        secret_sources = [VaultSource(address, TokenAuth(os.environ["VAULT_TOKEN"]), poll_interval=1)]
    # Eagerly, so that no request waits for Vault on the event loop.
    return Config.load("app-config.yaml", sources=sources, secret_sources=secret_sources, eager_secrets=True)


if __name__ == "__main__":
    print(json.dumps(export_schema(Shop)))
    raise SystemExit

logging.basicConfig(level=logging.INFO)
config = load()
# From here on the sources are watched, and a change that does not fit Shop is rejected.
config.on_section_change("shop", Shop, lambda old, new: logging.info("the shop's settings changed"))
flags = config.flags()
app = FastAPI()
checkouts = Counter("shop_checkouts", "Checkouts that were served.")
is_ready = all(source.healthy for source in config.status())


@app.get("/metrics")
async def metrics() -> Response:
    return Response(generate_latest().decode() + config.metrics(), media_type="text/plain; version=0.0.4")


@app.get("/ready")
async def ready() -> Response:
    # Once ready, it stays so: a rejected change must not take every process out of service.
    global is_ready
    is_ready = is_ready or all(source.healthy for source in config.status())
    return Response(config.fingerprint, status_code=200 if is_ready else 503)


@app.get("/checkout/{customer}")
async def checkout(customer: str, response: Response) -> dict[str, object]:
    checkouts.inc()
    shop = config.get_section("shop", Shop)
    signature = hmac.digest(shop.signing_key.get_secret_value().encode(), customer.encode(), "sha256")
    response.headers["Cache-Control"] = f"private, max-age={shop.cache_for.total_seconds():.0f}"
    return {
        "greeting": shop.greeting,
        "max_items": shop.max_items,
        "signature": signature.hex()[:8],
        "new_checkout": flags.enabled("new_checkout", customer),
    }
