"""Answers the conformance runner's requests, as conformance/README.md lays down."""

import json
import logging
import os
import sys
import traceback
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from dagstack.config import (
    AppRoleAuth,
    ChangeEvent,
    Config,
    ConfigError,
    ConfigSource,
    ConsulSource,
    DirectorySource,
    EnvSecretSource,
    EnvSource,
    EtcdSource,
    Explanation,
    FileSecretSource,
    Flags,
    FlagSnapshot,
    HttpSource,
    InMemorySource,
    JsonFileSource,
    KubernetesAuth,
    KubernetesSecretSource,
    KubernetesSource,
    Override,
    Reader,
    ResolveContext,
    SecretSource,
    SecretValue,
    SourceStatus,
    SqlSource,
    Store,
    StoreError,
    Subscription,
    Tls,
    TokenAuth,
    VaultSource,
    YamlFileSource,
    check_rollback,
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
        "absent": explanation.absent,
        "pending": explanation.pending and encode_explanation(explanation.pending),
    }


def encode_event(event: ChangeEvent) -> Json:
    return {
        "path": event.path,
        "old_value": encode(event.old_value),
        "new_value": encode(event.new_value),
        "added": event.added,
        "removed": event.removed,
        "source_id": event.source_id,
        "change_id": event.change_id,
        "timestamp": event.timestamp.timestamp(),
        "printed": printed(event),
    }


def encode_status(status: SourceStatus) -> Json:
    return {
        "source_id": status.source_id,
        "watched": status.watched,
        "healthy": status.healthy,
        "accepted_at": status.accepted_at.timestamp(),
        "last_error": status.last_error and status.last_error.reason,
    }


def encode_error(error: ConfigError) -> Json:
    fields = ("reason", "path", "details", "source_id", "line", "column")
    forms = [repr(error), repr(error.__cause__), repr(error.__context__)]
    forms += traceback.format_exception(error)
    cause = encode_error(error.__cause__) if isinstance(error.__cause__, ConfigError) else None
    return {name: getattr(error, name) for name in fields} | {"printed": "\n".join(forms), "cause": cause}


class CustomSource:
    def __init__(self, spec: Json) -> None:
        self.id: str = spec["id"]
        self.interpolate: bool = spec["interpolate"]
        self.calls = {"watch": 0, "close": 0}
        self._content = spec
        self._changed: Callable[[], None] | None = None

    def load(self) -> Any:
        content = self._content
        if "fail" in content:
            raise RuntimeError(content["fail"])
        return decode(content["tree"])

    def close(self) -> None:
        self.calls["close"] += 1

    def change(self, content: Json) -> None:
        self._content = content
        if content.get("push") and self._changed:
            self._changed()

    def __repr__(self) -> str:
        return f"CustomSource({self.id!r})"


class WatchedSource(CustomSource):
    def watch(self, callback: Callable[[], None]) -> None:
        self.calls["watch"] += 1
        self._changed = callback


class CustomSecretSource:
    def __init__(self, scheme: str, id: str, answers: dict[str, Json | None]) -> None:
        self.scheme, self.id, self.answers = scheme, id, answers
        self.resolved: list[str] = []
        self.closes = 0

    def resolve(self, path: str, ctx: ResolveContext) -> SecretValue:
        self.resolved.append(path)
        answer = self.answers.get(path) or {"error": "secret_unresolved", "details": "no such secret"}
        if "fail" in answer:
            raise RuntimeError(answer["fail"])
        if "error" in answer:
            raise ConfigError(path="", reason=answer["error"], details=answer["details"])
        expiry = datetime.now(UTC) + timedelta(seconds=answer["expires_in"]) if "expires_in" in answer else None
        return SecretValue(answer["value"], self.id, answer.get("version"), expiry)

    def close(self) -> None:
        self.closes += 1

    def __repr__(self) -> str:
        return f"CustomSecretSource({self.id!r})"


def printed(*objects: object) -> str:
    return "\n".join(f"{each!r}\n{each}" for each in objects)


def rollback_violations(request: Json) -> list[Json]:
    def old_reader(record: Json) -> None:
        if request["needs"] not in record:
            raise ValueError(f"no {request['needs']}")

    name = (lambda record: record[request["id"]]) if "id" in request else None
    return [vars(violation) for violation in check_rollback(request["records"], old_reader, name)]


def options(request: Json, *names: str) -> Json:
    return {name: request[name] for name in names if name in request}


def encode_record(record: Any) -> Json:
    def field(name: str, value: object) -> object:
        if isinstance(value, datetime):
            return value.timestamp()
        return encode(value) if name in {"metadata", "schema"} or name.endswith("value") else value

    return {name: field(name, value) for name, value in vars(record).items()}


class Stores:
    """Stores and their subscriptions, by the runner's names."""

    def __init__(self) -> None:
        self.open: dict[str, Store] = {}
        self.subscriptions: dict[str, Any] = {}
        self.events: dict[str, list[Json]] = {}

    def answer(self, request: Json) -> object:
        values = {"value", "schema", "metadata", "seed", "initial_value"}
        given = {name: decode(value) if name in values else value for name, value in request.items()}
        op, name = given.pop("op").removeprefix("store_"), given.pop("store")
        if op == "open":
            self.reopen(name, given)
            return None
        store = self.open[name]
        match op:
            case "get":
                return encode(store.get(**given))
            case "entry" | "schema":
                return encode_record(getattr(store, op)(**given))
            case "list" | "history":
                return [encode_record(record) for record in getattr(store, op)(**given)]
            case "subscribe":
                self.subscribe(store, given)
                return None
            case "unsubscribe":
                return self.subscriptions[given["name"]].unsubscribe()
            case "events":
                return list(self.events[given["name"]])
            case "printed":
                records = [store.entry(given["id"]), store.history(given["id"], reveal=True)] if given else []
                return printed(store, *records)
        return getattr(store, op)(**given)

    def reopen(self, name: str, given: Json) -> None:
        if name in self.open:
            self.open[name].close()
        made = Sources(given)
        arguments: Json = {**made.arguments(given), "secret_sources": made.secret}
        self.open[name] = Store.open(**arguments)

    def subscribe(self, store: Store, given: Json) -> None:
        name, fail = given.pop("name"), given.pop("fail", False)
        if name in self.subscriptions:
            self.subscriptions[name].unsubscribe()
        events = self.events[name] = []

        def hear(event: object) -> None:
            events.append(encode_record(event) | {"printed": printed(event)})
            if fail:
                raise RuntimeError("asked to fail")

        self.subscriptions[name] = store.subscribe(hear, **given)


class Sources:
    """The objects made for one load."""

    def __init__(self, request: Json, stores: Stores | None = None) -> None:
        self.stores = stores.open if stores else {}
        self.parts: list[object] = []
        self.secret = [self.make_secret_source(spec) for spec in request.get("secret_sources", ())]
        self.layers = [self.make_source(spec) for spec in request.get("sources", ())]

    def arguments(self, spec: Json) -> Json:
        given = {name: value for name, value in spec.items() if name != "kind"}
        if "tls" in given:
            given["tls"] = Tls(**given["tls"])
        if "auth" in given:
            given["auth"] = LOGINS[given["auth"]["kind"]](**self.arguments(given["auth"]))
        self.parts += options(given, "tls", "auth").values()
        return given

    def make_secret_source(self, spec: Json) -> SecretSource:
        if spec["kind"] == "env":
            return EnvSecretSource(getenv=spec["vars"].get)
        return SECRET_SOURCES[spec["kind"]](**self.arguments(spec))

    def make_source(self, spec: Json) -> ConfigSource:
        match spec["kind"]:
            case "yaml":
                return YamlFileSource(spec["path"], **options(spec, "interpolate", "env"))
            case "json":
                return JsonFileSource(spec["path"], **options(spec, "interpolate", "env"))
            case "memory":
                tree = decode(spec["tree"])
                return InMemorySource(tree, source_id=spec["id"], **options(spec, "interpolate"))
            case "env":
                return EnvSource(spec["prefix"])
            case "directory":
                return DirectorySource(spec["files"], **options(spec, "dir_env", "dirs"))
            case "custom":
                return WatchedSource(spec) if spec.get("watch") else CustomSource(spec)
            case "store":
                return self.stores[spec["store"]].source(spec["ids"])
            case "vault":
                vault = next(each for each in self.secret if isinstance(each, VaultSource))
                return vault.layer(**self.arguments(spec))
        return REMOTE_SOURCES[spec["kind"]](**self.arguments(spec))

    def custom(self, source_id: str) -> CustomSource:
        return next(each for each in self.layers if isinstance(each, CustomSource) and each.id == source_id)

    def for_scheme(self, scheme: str) -> Any:
        return next(each for each in self.secret if each.scheme == scheme)


LOGINS = {"token": TokenAuth, "approle": AppRoleAuth, "kubernetes": KubernetesAuth}
SECRET_SOURCES: dict[str, Callable[..., SecretSource]] = {
    "file": FileSecretSource,
    "vault": VaultSource,
    "kubernetes": KubernetesSecretSource,
    "custom": CustomSecretSource,
}
REMOTE_SOURCES: dict[str, Callable[..., ConfigSource]] = {
    "etcd": EtcdSource,
    "consul": ConsulSource,
    "sql": SqlSource,
    "kubernetes": KubernetesSource,
    "http": HttpSource,
}
FLAG_OPS = {"flag_snapshot", "evaluate", "enabled", "enabled_each", "list_flags", "set_flag", "kill"}


class Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


class Driver:
    def __init__(self) -> None:
        self.config: Config | None = None
        self.sources = Sources({})
        self.flags: dict[str, Flags | FlagSnapshot] = {}
        self.readers: dict[str, Reader] = {}
        self.overrides: dict[str, Override] = {}
        self.subscriptions: dict[str, Subscription] = {}
        self.events: dict[str, list[Json]] = {}
        self.stores = Stores()
        self.warnings = Warnings()
        logging.getLogger("dagstack.config.internal").addHandler(self.warnings)

    def reply(self, request: Json) -> Json:
        try:
            return {"ok": self.answer(request)}
        except ConfigError as error:
            return {"error": encode_error(error)}
        except StoreError as error:
            described = {"code": error.code, "message": error.message, "fields": [vars(each) for each in error.fields]}
            return {"store_error": described | {"printed": printed(error) + traceback.format_exc()}}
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
            case {"op": "chdir", "path": path}:
                os.chdir(path)
                return None
            case {"op": op} if op.startswith("store_"):
                return self.stores.answer(request)
            case {"op": "warnings"}:
                return list(self.warnings.messages)
            case {"op": "load"}:
                return self.load(request)
            case {"op": "canonical_json", "value": value}:
                return canonical_json_dumps(decode(value))
            case {"op": "check_rollback"}:
                return rollback_violations(request)
            case {"op": "secret_calls", "scheme": scheme}:
                source = self.sources.for_scheme(scheme)
                return {"resolve": sorted(source.resolved), "close": source.closes}
            case {"op": "resolve_secret", "scheme": scheme, "path": path}:
                secret = self.sources.for_scheme(scheme).resolve(path, ResolveContext())
                expires = secret.expires_at is not None
                return {
                    "value": secret.value,
                    "version": secret.version,
                    "expires": expires,
                    "printed": printed(secret),
                }
        if self.config is None:
            raise RuntimeError("no config is loaded")
        return self.live(self.config, request)

    def load(self, request: Json) -> Json:
        if self.config is not None:
            self.config.close()
        self.config, self.sources, self.flags, self.warnings.messages = None, Sources({}), {}, []
        self.readers, self.overrides, self.subscriptions, self.events = {}, {}, {}, {}
        given = options(request, "env", "watch", "loose_keys", "exact_keys", "frozen", "eager_secrets")
        self.sources = Sources(request, self.stores)
        if "secret_sources" in request:
            given["secret_sources"] = self.sources.secret
        if "path" in request or "paths" in request:
            files = request["paths"] if "paths" in request else request["path"]
            self.config = Config.load(files, sources=self.sources.layers, **given)
        else:
            self.config = Config.load_from(self.sources.layers, **given)
        logged, self.warnings.messages = self.warnings.messages, []
        return {"warnings": logged}

    def live(self, config: Config, request: Json) -> object:
        match request:
            case {"op": "view", "name": name}:
                self.readers[name] = config.view()
            case {"op": "hold_scope", "name": name, "path": path}:
                self.readers[name] = config.scope(path)
            case {"op": "reload" | "refresh_secrets" | "close" as call}:
                getattr(config, call)()
            case {"op": "set", "path": path, "value": value}:
                config.set(path, decode(value))
            case {"op": "unset" | "reset" as call, "path": path}:
                getattr(config, call)(path)
            case {"op": "override", "name": name, "value": value}:
                self.overrides[name] = config.override(decode(value))
            case {"op": "restore", "name": name}:
                self.overrides[name].restore()
            case {"op": "on_change" | "on_section_change"}:
                return self.subscribe(config, request)
            case {"op": "unsubscribe", "name": name}:
                self.subscriptions[name].unsubscribe()
            case {"op": "events", "name": name}:
                return list(self.events[name])
            case {"op": "status"}:
                return [encode_status(status) for status in config.status()]
            case {"op": "change_source", "id": source_id}:
                self.sources.custom(source_id).change(request)
            case {"op": "source_calls", "id": source_id}:
                return self.sources.custom(source_id).calls
            case {"op": "change_secret", "scheme": scheme, "path": path, "answer": answer}:
                self.sources.for_scheme(scheme).answers[path] = answer
            case {"op": "flags", "name": name}:
                self.flags[name] = config.flags(**options(request, "path"))
            case {"op": op, "from": name} if op in FLAG_OPS:
                return self.use_flags(self.flags[name], request)
            case _:
                reader = self.readers[request["from"]] if "from" in request else config
                for path in request.get("scope", ()):
                    reader = reader.scope(path)
                return self.read(reader, request)
        return None

    def use_flags(self, flags: Flags | FlagSnapshot, request: Json) -> object:
        match request, flags:
            case {"op": "evaluate"}, _:
                answer = flags.evaluate(**options(request, "key", "customer_id"))
                return {name: getattr(answer, name) for name in ("key", "customer_id", "value", "reason", "version")}
            case {"op": "enabled"}, _:
                return flags.enabled(**options(request, "key", "customer_id"))
            case {"op": "enabled_each", "key": key, "customer_ids": ids}, _:
                return "".join("1" if flags.enabled(key, each) else "0" for each in ids)
            case {"op": "list_flags"}, _:
                listed = [{"key": key, **definition} for key, definition in sorted(flags.list().items())]
                return {"version": flags.version, "flags": listed}
            case {"op": "flag_snapshot", "name": name}, Flags() as live:
                self.flags[name] = live.snapshot()
            case {"op": "set_flag", "key": key, "definition": definition}, Flags() as live:
                live.set(key, **definition)
            case {"op": "kill"}, Flags() as live:
                live.kill(**options(request, "key", "killed"))
            case _:
                raise ValueError(f"a snapshot has no {request['op']}")
        return None

    def subscribe(self, config: Config, request: Json) -> Json:
        heard = self.events[request["name"]] = []

        def hear(event: Json) -> None:
            if "then" in request:
                self.live(config, request["then"])
            heard.append(event)
            if request.get("fail"):
                raise RuntimeError("failed as asked")

        if request["op"] == "on_change":
            subscription = config.on_change(request["path"], lambda event: hear(encode_event(event)))
        else:
            schema = SCHEMAS[request["schema"]]
            subscription = config.on_section_change(
                request["path"], schema, lambda old, new: hear({"old": encode(old), "new": encode(new)})
            )
        self.subscriptions[request["name"]] = subscription
        return {name: getattr(subscription, name) for name in ("path", "active", "inactive_reason")}

    def read(self, reader: Reader, request: Json) -> object:
        match request["op"]:
            case getter if getter in GETTERS:
                default = [decode(request["default"])] if "default" in request else []
                return encode(getattr(reader, getter)(request["path"], *default))
            case "get_section":
                return encode(reader.get_section(request["path"], SCHEMAS[request["schema"]]))
            case "snapshot":
                return encode(reader.snapshot(**options(request, "include_secrets")))
            case "explain":
                return encode_explanation(reader.explain(request["path"]))
            case "version":
                return encode(reader.version)
            case "source_ids":
                return reader.source_ids()
            case "canonical_json":
                return canonical_json_dumps(reader.get(request["path"]))
            case "printed":
                return printed(
                    reader, *self.sources.layers, *self.sources.secret, *self.sources.parts, *self.flags.values()
                )
        raise ValueError(f"unknown op: {request['op']}")


def main() -> None:
    driver = Driver()
    for line in sys.stdin:
        print(json.dumps(driver.reply(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
