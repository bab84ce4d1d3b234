"""The requests on flags."""

from dagstack.config import (
    Flags,
    FlagSnapshot,
    check_rollback,
)
from values import Json, options

FLAG_OPS = {"flag_snapshot", "evaluate", "enabled", "enabled_each", "list_flags", "set_flag", "kill"}


def use_flags(held: dict[str, Flags | FlagSnapshot], request: Json) -> object:
    flags = held[request["from"]]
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
            held[name] = live.snapshot()
        case {"op": "set_flag", "key": key, "definition": definition}, Flags() as live:
            live.set(key, **definition)
        case {"op": "kill"}, Flags() as live:
            live.kill(**options(request, "key", "killed"))
        case _:
            raise ValueError(f"a snapshot has no {request['op']}")
    return None


def rollback_violations(request: Json) -> list[Json]:
    def old_reader(record: Json) -> None:
        if request["needs"] not in record:
            raise ValueError(f"no {request['needs']}")

    name = (lambda record: record[request["id"]]) if "id" in request else None
    return [vars(violation) for violation in check_rollback(request["records"], old_reader, name)]
