"""The 30 fields of bench/settings_rows.py, as the body of a class."""

KINDS = {"text": (10, "default"), "count": (10, 1), "ratio": (5, 0.5), "flag": (5, False)}
DEFAULTS = {f"{kind}_{number}": default for kind, (count, default) in KINDS.items() for number in range(count)}


def class_body() -> dict[str, object]:
    return {
        **DEFAULTS,
        "__annotations__": {name: type(value) for name, value in DEFAULTS.items()},
        "__module__": __name__,
    }
