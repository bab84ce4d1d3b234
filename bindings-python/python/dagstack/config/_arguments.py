"""The load option `args`. A list of words must not cost the import of `argparse`."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterable, Mapping
    from typing import Protocol, TypeAlias

    class ClickContext(Protocol):
        """What a load needs of `click.Context`."""

        def get_parameter_source(self, name: str) -> object:
            """Say where a parameter's value came from."""

    Arguments: TypeAlias = Iterable[str] | Mapping[str, object] | Namespace | ClickContext


def core_options(args: Arguments) -> dict[str, object]:
    """Return the core's options for a command line, or for what another parser has read of one."""
    if isinstance(args, (str, bytes)):
        raise TypeError("args takes a list, such as sys.argv[1:], not one string")
    if hasattr(args, "__iter__") and not hasattr(args, "keys"):
        return {"args": list(args.__iter__()), "program": os.path.basename(sys.argv[0]) if sys.argv else None}
    from .arguments import given

    return {"parsed_args": given(args)}


def answer_help(error: Exception) -> None:
    """If a load's error carries the help, print it and end the program, as `argparse` does."""
    from .errors import ConfigError, ConfigErrorReason

    if isinstance(error, ConfigError) and error.reason == ConfigErrorReason.HELP_REQUESTED:
        sys.stdout.write(error.details)
        raise SystemExit(0) from error
