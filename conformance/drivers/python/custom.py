"""A user's own sources, which requests change."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from dagstack.config import (
    ConfigError,
    ResolveContext,
    SecretValue,
)
from values import Json, decode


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
