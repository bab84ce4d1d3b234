"""The shop in FastAPI. README.md shows how to run it."""

import hmac
import logging
import os

from fastapi import FastAPI
from pydantic import BaseModel, Field, SecretStr

from dagstack.config import Config, EtcdSource, TokenAuth, VaultSource


class Shop(BaseModel):
    greeting: str
    max_items: int = Field(ge=1)
    signing_key: SecretStr


def load() -> Config:
    sources, secret_sources = [], []
    if endpoints := os.environ.get("ETCDCTL_ENDPOINTS"):
        sources = [EtcdSource(endpoints, prefix) for prefix in ("/settings", "/switches")]
    if address := os.environ.get("VAULT_ADDR"):
        secret_sources = [VaultSource(address, TokenAuth(os.environ["VAULT_TOKEN"]), poll_interval=1)]
    # Eagerly, so that no request waits for Vault on the event loop.
    return Config.load("app-config.yaml", sources=sources, secret_sources=secret_sources, eager_secrets=True)


logging.basicConfig(level=logging.INFO)
config = load()
# From here on the sources are watched, and a change that does not fit Shop is rejected.
config.on_section_change("shop", Shop, lambda old, new: logging.info("the shop's settings changed"))
flags = config.flags()
app = FastAPI()


@app.get("/checkout/{customer}")
async def checkout(customer: str) -> dict[str, object]:
    shop = config.get_section("shop", Shop)
    signature = hmac.digest(shop.signing_key.get_secret_value().encode(), customer.encode(), "sha256")
    return {
        "greeting": shop.greeting,
        "max_items": shop.max_items,
        "signature": signature.hex()[:8],
        "new_checkout": flags.enabled("new_checkout", customer),
    }
