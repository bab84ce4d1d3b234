"""The same service with pydantic-settings, for comparison."""

from datetime import timedelta
from functools import cache
from typing import Annotated, Literal

from fastapi import Depends, FastAPI
from pydantic import BaseModel, ByteSize, Field, HttpUrl, RedisDsn, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Database(BaseModel):
    host: str = "localhost"
    port: int = 5432
    name: str = "shop"
    user: str = "shop"
    password: SecretStr
    pool_size: int = Field(default=10, ge=1)


class Cache(BaseModel):
    url: RedisDsn = RedisDsn("redis://localhost:6379")
    ttl: timedelta = timedelta(minutes=5)


class Auth(BaseModel):
    signing_key: SecretStr = Field(min_length=16)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SHOP_", env_nested_delimiter="__", env_file="development.env")
    name: str = "Corner shop"
    stage: Literal["development", "staging", "production"] = "development"
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=1, le=65535)
    log_level: Literal["debug", "info", "warn", "error"] = "info"
    cors_origins: list[HttpUrl] = []
    request_timeout: timedelta = timedelta(seconds=30)
    max_upload: ByteSize = ByteSize(10 * 2**20)
    sentry_dsn: HttpUrl | None = None
    guest_checkout: bool = True
    max_items: int = Field(default=10, ge=1)
    db: Database
    cache: Cache = Cache()
    auth: Auth


@cache
def get_settings() -> Settings:
    return Settings()


app = FastAPI()


@app.get("/cart")
def cart(settings: Annotated[Settings, Depends(get_settings)]) -> dict[str, object]:
    return {"name": settings.name, "max_items": settings.max_items}
