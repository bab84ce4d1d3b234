"""The requests on a loaded config."""

from dagstack.config import (
    ChangeEvent,
    Config,
    Flags,
    FlagSnapshot,
    Override,
    Reader,
    SourceStatus,
    Subscription,
)
from flags import FLAG_OPS, use_flags
from reading import read
from schemas import SCHEMAS
from sources import Sources
from values import Json, decode, encode, options, printed


class Session:
    """One loaded config, and what requests have made of it, by the runner's names."""

    def __init__(self, config: Config, sources: Sources) -> None:
        self.config, self.sources = config, sources
        self.flags: dict[str, Flags | FlagSnapshot] = {}
        self.readers: dict[str, Reader] = {}
        self.overrides: dict[str, Override] = {}
        self.subscriptions: dict[str, Subscription] = {}
        self.events: dict[str, list[Json]] = {}

    def answer(self, request: Json) -> object:
        config = self.config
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
                return self.subscribe(request)
            case {"op": "unsubscribe", "name": name}:
                self.subscriptions[name].unsubscribe()
            case {"op": "events", "name": name}:
                return list(self.events[name])
            case {"op": "status"}:
                return [encode_status(status) for status in config.status()]
            case {"op": "revisions"}:
                return [status.revision for status in config.status()]
            case {"op": "fingerprint"}:
                return config.fingerprint
            case {"op": "metrics"}:
                return config.metrics()
            case {"op": "change_source", "id": source_id}:
                self.sources.custom(source_id).change(request)
            case {"op": "source_calls", "id": source_id}:
                return self.sources.custom(source_id).calls
            case {"op": "change_secret", "scheme": scheme, "path": path, "answer": answer}:
                self.sources.for_scheme(scheme).answers[path] = answer
            case {"op": "flags", "name": name}:
                self.flags[name] = config.flags(**options(request, "path"))
            case {"op": op} if op in FLAG_OPS:
                return use_flags(self.flags, request)
            case _:
                reader = self.readers[request["from"]] if "from" in request else config
                for path in request.get("scope", ()):
                    reader = reader.scope(path)
                if request["op"] == "printed":
                    made = self.sources
                    return printed(reader, *made.layers, *made.secret, *made.parts, *self.flags.values())
                return read(reader, request)
        return None

    def subscribe(self, request: Json) -> Json:
        heard = self.events[request["name"]] = []

        def hear(event: Json) -> None:
            if "then" in request:
                self.answer(request["then"])
            heard.append(event)
            if request.get("fail"):
                raise RuntimeError("failed as asked")

        if request["op"] == "on_change":
            subscription = self.config.on_change(request["path"], lambda event: hear(encode_event(event)))
        else:
            schema = SCHEMAS[request["schema"]]
            subscription = self.config.on_section_change(
                request["path"], schema, lambda old, new: hear({"old": encode(old), "new": encode(new)})
            )
        self.subscriptions[request["name"]] = subscription
        return {name: getattr(subscription, name) for name in ("path", "active", "inactive_reason")}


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
