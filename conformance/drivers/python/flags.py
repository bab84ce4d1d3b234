"""The requests on flags."""

from dagstack.config import (
    Flags,
    FlagSnapshot,
    check_rollback,
)
from values import Json, options

FLAG_OPS = {"flag_snapshot", "evaluate", "enabled", "enabled_each", "list_flags", "set_flag", "kill"}
FLAG_OPS |= {"answer", "flag_value", "flag_hook", "exposures"}

exposures: list[object] = []
"""What the hooks have heard since the runner last asked."""


def use_flags(held: dict[str, Flags | FlagSnapshot], request: Json) -> object:
    flags = held[request["from"]]
    question = options(request, "key", "customer_id", "attributes")
    if "otherwise" in request:
        question["default"] = request["otherwise"]
    match request, flags:
        case {"op": "answer"}, _:
            answer = flags.evaluate(**question)
            return {name: getattr(answer, name) for name in ("value", "variant", "reason", "rule")}
        case {"op": "flag_value"}, _:
            return flags.value(**question)
        case {"op": "exposures"}, _:
            heard, exposures[:] = exposures[:], []
            return heard
        case {"op": "flag_hook", "name": name}, Flags() as live:
            held[name] = live.with_hook(
                lambda it: exposures.append([name, it.key, it.customer_id, it.variant, it.reason])
            )
        case {"op": "evaluate"}, _:
            answer = flags.evaluate(**options(request, "key", "customer_id"))
            return {name: getattr(answer, name) for name in ("key", "customer_id", "value", "reason", "version")}
        case {"op": "enabled"}, _:
            return flags.enabled(**question)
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
