"""The models that requests name."""

import json
from datetime import timedelta
from typing import Any, Literal, Self

import pydantic
from pydantic import BaseModel, Field, SecretStr, model_validator

from dagstack.config import ByteSize, JsonSchema


class Server(BaseModel):
    host: str
    port: int


class Pool(BaseModel):
    host: str
    pool_size: int


class Database(Server):
    pool_size: int


class Cluster(BaseModel):
    servers: list[Server] = []


class Optionals(BaseModel):
    text: str | None = None
    count: int | None = None
    ratio: float | None = None
    flag: bool | None = None
    wait: timedelta | None = None
    id: int | None = None


class Sizes(BaseModel):
    body: ByteSize
    cache: pydantic.ByteSize | None = None


class Service(BaseModel):
    name: str
    port: int = Field(default=8080, ge=1, le=65535)
    debug: bool = False
    ratio: float = 0.5
    timeout: timedelta = timedelta(seconds=30)
    retries: int = Field(default=3, ge=0, le=255)
    mode: Literal["dev", "prod"] = "dev"
    tags: list[str] = []
    weights: list[float] = []
    limits: dict[str, int] = {}
    primary: Server | None = None
    zones: dict[str, list[Server]] = {}
    extra: Any = None


class Db(BaseModel):
    host: str = "localhost"
    pool_size: int = 5


class App(BaseModel):
    name: str
    port: int = Field(default=8080, ge=1, le=65535)
    debug: bool = False
    timeout: timedelta = timedelta(seconds=30)
    hosts: list[str] = ["localhost"]
    limits: dict[str, int] = {}
    workers: int | None = None
    note: str | None = None
    pin: SecretStr = SecretStr("")
    db: Db
    cache: Server | None = None


class Login(BaseModel):
    user: str
    password: str

    @model_validator(mode="after")
    def check_length(self) -> Self:
        if len(self.password) < 12:
            raise ValueError(f"password {self.password} is too short")
        return self


class Tree(BaseModel):
    value: int = 0
    children: list["Tree"] = []


class Schemas(dict[str, Any]):
    """A request names a model, or gives the text of a JSON Schema."""

    def __missing__(self, text: str) -> JsonSchema[Any]:
        return JsonSchema(json.loads(text))


SCHEMAS = Schemas(
    (model.__name__.lower(), model)
    for model in (App, Server, Pool, Database, Cluster, Optionals, Sizes, Service, Login, Tree)
)
