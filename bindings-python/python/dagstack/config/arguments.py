"""Lets an `argparse` parser's options override a configuration."""

from __future__ import annotations

import argparse
import enum
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

__all__ = ["parse_args"]


class _Namespace(argparse.Namespace):
    # A slot, so that `vars()` gives the parser's results alone.
    __slots__ = ("_options",)

    _options: dict[str, str]


def parse_args(parser: argparse.ArgumentParser, args: Sequence[str] | None = None) -> argparse.Namespace:
    """Return what `parser.parse_args(args)` does, in a form that `Config.load` takes as its `args`.

    The result remembers which options were given, so that the parser's defaults override nothing.
    """
    namespace = _Namespace()
    namespace._options = {}
    with ExitStack() as restore:
        _observe(parser, namespace._options, restore)
        return parser.parse_args(args, namespace)


def _observe(parser: argparse.ArgumentParser, options: dict[str, str], restore: ExitStack) -> None:
    """Note each option that `parser` or a subcommand reads. Parsing twice would run its actions twice."""
    if "_get_values" in vars(parser):
        return
    get_values = parser._get_values

    def observed(action: argparse.Action, words: list[str]) -> Any:
        # An optional positional argument is read even when it is absent.
        if action.option_strings or words:
            names = [name for name in action.option_strings if name.startswith("--")] or action.option_strings
            options[action.dest] = next(iter(names), action.dest)
        return get_values(action, words)

    vars(parser)["_get_values"] = observed
    restore.callback(vars(parser).pop, "_get_values")
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subcommand in action.choices.values():
                _observe(subcommand, options, restore)


def given(parsed: object) -> list[dict[str, object]]:
    """Return the options that were given, as the core takes them. Not part of the public API."""
    if hasattr(parsed, "get_parameter_source"):
        parsed = _typed_in_click(parsed)
    if isinstance(parsed, Mapping):
        # click gives an empty tuple for a repeatable option that is absent.
        return [{"name": name, "value": _plain(value)} for name, value in parsed.items() if value != ()]
    if not isinstance(parsed, _Namespace):
        raise TypeError(
            "a Namespace does not say which options were given, so its defaults would override the configuration; "
            "make it with dagstack.config.parse_args(parser)"
        )
    values = vars(parsed)
    return [{"name": name, "option": it, "value": _plain(values.get(name))} for name, it in parsed._options.items()]


def _typed_in_click(context: Any) -> dict[str, object]:
    """Return the parameters of a click command, and of the groups around it, that did not take their defaults."""
    outer = _typed_in_click(context.parent) if context.parent else {}
    sources = {name: getattr(context.get_parameter_source(name), "name", "") for name in context.params}
    return outer | {name: value for name, value in context.params.items() if not sources[name].startswith("DEFAULT")}


def _plain(value: object) -> object:
    """Return what an option's `type` made, such as a path, as plain data."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, (bool, int, float)) else str(value)
