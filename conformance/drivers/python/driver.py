"""Answers the conformance runner's requests, as conformance/README.md lays down."""

import json
import logging
import os
import sys
import traceback
from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from dagstack.config import (
    Config,
    ConfigError,
    ConfigSource,
    Explanation,
    InMemorySource,
    JsonFileSource,
    Reader,
    YamlFileSource,
)
from dagstack.config.canonical_json import canonical_json_dumps

Json = dict[str, Any]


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


SCHEMAS = {
    model.__name__.lower(): model for model in (Server, Pool, Database, Cluster, Optionals, Service, Login, Tree)
}
GETTERS = {
    "has",
    "get",
    "get_list",
    "get_string",
    "get_int",
    "get_number",
    "get_bool",
    "get_duration",
}


def encode(value: object) -> object:
    match value:
        case None | bool() | str():
            return value
        case int():
            return {"int": str(value)}
        case float():
            return {"float": repr(value)}
        case timedelta():
            return {"duration": str(value // timedelta(microseconds=1) * 1000)}
        case list():
            return [encode(item) for item in value]
        case dict() | BaseModel():
            return {"map": [[key, encode(item)] for key, item in dict(value).items()]}
    raise TypeError(f"no encoding for {type(value)}")


def decode(value: Any) -> Any:
    match value:
        case {"int": digits}:
            return int(digits)
        case {"float": text}:
            return float(text)
        case {"duration": nanoseconds}:
            return timedelta(microseconds=int(nanoseconds) // 1000)
        case {"map": entries}:
            return {key: decode(item) for key, item in entries}
        case list():
            return [decode(item) for item in value]
    return value


def encode_explanation(explanation: Explanation) -> Json:
    return {
        "value": encode(explanation.value),
        "source_id": explanation.source_id,
        "line": explanation.line,
        "column": explanation.column,
        "variables": explanation.variables,
        "overridden": [encode_explanation(lower) for lower in explanation.overridden],
    }


def encode_error(error: ConfigError) -> Json:
    fields = ("reason", "path", "details", "source_id", "line", "column")
    printed = [repr(error), repr(error.__cause__), repr(error.__context__)]
    printed += traceback.format_exception(error)
    return {name: getattr(error, name) for name in fields} | {"printed": "\n".join(printed)}


class CustomSource:
    def __init__(self, spec: Json) -> None:
        self.id: str = spec["id"]
        self.interpolate: bool = spec["interpolate"]
        self._spec = spec

    def load(self) -> Any:
        if "fail" in self._spec:
            raise RuntimeError(self._spec["fail"])
        return decode(self._spec["tree"])

    def __repr__(self) -> str:
        return f"CustomSource({self.id!r})"


def options(request: Json, *names: str) -> Json:
    return {name: request[name] for name in names if name in request}


def make_source(spec: Json) -> ConfigSource:
    match spec["kind"]:
        case "yaml":
            return YamlFileSource(spec["path"], **options(spec, "interpolate", "env"))
        case "json":
            return JsonFileSource(spec["path"], **options(spec, "interpolate", "env"))
        case "memory":
            tree = decode(spec["tree"])
            return InMemorySource(tree, source_id=spec["id"], **options(spec, "interpolate"))
        case "custom":
            return CustomSource(spec)
    raise ValueError(f"unknown kind of source: {spec['kind']}")


class Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


class Driver:
    def __init__(self) -> None:
        self.config: Config | None = None
        self.sources: list[ConfigSource] = []
        self.warnings = Warnings()
        logging.getLogger("dagstack.config.internal").addHandler(self.warnings)

    def reply(self, request: Json) -> Json:
        try:
            return {"ok": self.answer(request)}
        except ConfigError as error:
            return {"error": encode_error(error)}
        except Exception:
            return {"fault": traceback.format_exc()}

    def answer(self, request: Json) -> object:
        match request:
            case {"op": "set_env", "vars": variables}:
                for name, value in variables.items():
                    if value is None:
                        os.environ.pop(name, None)
                    else:
                        os.environ[name] = value
                return None
            case {"op": "load"}:
                return self.load(request)
            case {"op": "canonical_json", "value": value}:
                return canonical_json_dumps(decode(value))
        if self.config is None:
            raise RuntimeError("no config is loaded")
        reader: Reader = self.config
        for path in request.get("scope", ()):
            reader = reader.scope(path)
        return self.read(reader, request)

    def load(self, request: Json) -> Json:
        self.config, self.sources, self.warnings.messages = None, [], []
        if "sources" in request:
            self.sources = [make_source(spec) for spec in request["sources"]]
            self.config = Config.load_from(self.sources)
        else:
            target = request["paths"] if "paths" in request else request["path"]
            self.config = Config.load(target, **options(request, "env"))
        return {"warnings": self.warnings.messages}

    def read(self, reader: Reader, request: Json) -> object:
        match request["op"]:
            case getter if getter in GETTERS:
                default = [decode(request["default"])] if "default" in request else []
                return encode(getattr(reader, getter)(request["path"], *default))
            case "get_section":
                return encode(reader.get_section(request["path"], SCHEMAS[request["schema"]]))
            case "snapshot":
                return encode(reader.snapshot())
            case "explain":
                return encode_explanation(reader.explain(request["path"]))
            case "source_ids":
                return reader.source_ids()
            case "canonical_json":
                return canonical_json_dumps(reader.get(request["path"]))
            case "printed":
                return "\n".join(f"{each!r}\n{each}" for each in (reader, *self.sources))
        raise ValueError(f"unknown op: {request['op']}")


def main() -> None:
    driver = Driver()
    for line in sys.stdin:
        print(json.dumps(driver.reply(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
