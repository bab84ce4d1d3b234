"""The store's requests."""

from datetime import datetime
from typing import Any

from dagstack.config import (
    Store,
)
from sources import Sources
from values import Json, decode, encode, printed


def encode_record(record: Any) -> Json:
    def field(name: str, value: object) -> object:
        if isinstance(value, datetime):
            return value.timestamp()
        return encode(value) if name in {"metadata", "schema"} or name.endswith("value") else value

    fields: Json = {name: field(name, value) for name, value in vars(record).items()}
    if rollout := fields.pop("rollout", None):
        fields["rollout"] = encode_rollout(rollout)
    return fields


def encode_rollout(rollout: Any) -> Json:
    return {**vars(rollout), "bake_seconds": round(rollout.bake_seconds)}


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
            case "list" | "history" | "instances":
                return [encode_record(record) for record in getattr(store, op)(**given)]
            case "rollout":
                rollout = store.rollout(**given)
                return rollout and encode_rollout(rollout)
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
        made = Sources(given, {})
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
