"""The protocol's encoding of values."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel, SecretStr

Json = dict[str, Any]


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
        case SecretStr():
            return value.get_secret_value()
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


def printed(*objects: object) -> str:
    return "\n".join(f"{each!r}\n{each}" for each in objects)


def options(request: Json, *names: str) -> Json:
    return {name: request[name] for name in names if name in request}
