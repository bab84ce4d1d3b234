"""The compiled core. Import its public names from `dagstack.config` and its submodules."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Final, Self, TypeVar, final, overload

from typing_extensions import disjoint_base

from .errors import ConfigError

__all__ = [
    "MASKED_PLACEHOLDER",
    "Explanation",
    "Loader",
    "Reader",
    "SectionPlan",
    "__version__",
    "canonical_json_dumps",
    "deep_merge_all",
    "file_source_id",
    "has_interpolation",
    "interpolate",
    "is_secret_field",
    "mask_value",
    "navigate",
    "parse_path",
    "source_failed",
]

_T = TypeVar("_T")

__version__: Final[str]

MASKED_PLACEHOLDER: Final[str]
"""What is shown in place of a secret."""

@disjoint_base
class Reader:
    """Reads a configuration, or the section of one that `scope` gave.

    A path is like `database.host` or `servers[0].port`; the empty path is the whole tree. A getter
    raises `ConfigError`. Its `default` is returned, as given, only when the path is missing: never
    for null or for a value of the wrong type.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...
    def _bind(self, reader: Reader) -> None: ...
    def has(self, path: str) -> bool:
        """Return whether anything, null included, is at `path`."""

    def get(self, path: str, default: Any = ...) -> Any:
        """Return the value at `path`, unconverted. A list or a map is a new copy."""

    @overload
    def get_string(self, path: str) -> str:
        """Return the string at `path`. A number or a boolean is refused."""
    @overload
    def get_string(self, path: str, default: _T) -> str | _T:
        """Return the string at `path`, or `default` if the path is missing."""

    @overload
    def get_int(self, path: str) -> int:
        """Return the integer at `path`, converting a string of digits."""
    @overload
    def get_int(self, path: str, default: _T) -> int | _T:
        """Return the integer at `path`, or `default` if the path is missing."""

    @overload
    def get_number(self, path: str) -> float:
        """Return the number at `path` as a float, converting a numeric string."""
    @overload
    def get_number(self, path: str, default: _T) -> float | _T:
        """Return the number at `path`, or `default` if the path is missing."""

    @overload
    def get_bool(self, path: str) -> bool:
        """Return the boolean at `path`, converting true, false, yes, no, 1 and 0 in any case."""
    @overload
    def get_bool(self, path: str, default: _T) -> bool | _T:
        """Return the boolean at `path`, or `default` if the path is missing."""

    @overload
    def get_duration(self, path: str) -> timedelta:
        """Return the duration at `path`, written with units: `250ms`, `1h30m`."""
    @overload
    def get_duration(self, path: str, default: _T) -> timedelta | _T:
        """Return the duration at `path`, or `default` if the path is missing."""

    @overload
    def get_list(self, path: str) -> list[Any]:
        """Return a copy of the list at `path`. A string is never split."""
    @overload
    def get_list(self, path: str, default: _T) -> list[Any] | _T:
        """Return a copy of the list at `path`, or `default` if the path is missing."""

    @overload
    def get_section(self, path: str, schema: type[_T]) -> _T:
        """Return the value at `path` as a new, validated instance of `schema`.

        `schema` is a pydantic model, a dataclass, a `TypedDict` or an annotation such as
        `list[Server]`. Strings convert to each field's type as they do in the getters.
        """
    @overload
    def get_section(self, path: str, schema: object) -> Any:
        """Return the value at `path` validated against an annotation such as `Cat | Dog`."""

    def scope(self, path: str) -> Reader:
        """Return a reader that sees only the section at `path`. Its errors keep the full path."""

    def explain(self, path: str) -> Explanation:
        """Return where the value at `path` came from, and what it overrode."""

    def snapshot(self, *, include_secrets: bool = False) -> Any:
        """Return a copy of the values with secrets masked, for logs and diagnostics.

        `include_secrets` has no effect: a value under a secret-looking key is always masked.
        """

    def source_ids(self) -> list[str]:
        """Return the ids of the sources that were loaded, lowest priority first."""

    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: dict[int, Any], /) -> Self: ...

@final
class Explanation:
    """Where a value came from."""

    @property
    def value(self) -> Any:
        """The value, with secrets masked."""

    @property
    def source_id(self) -> str:
        """The source that set it."""

    @property
    def line(self) -> int | None:
        """Its line, counted from 1; `None` unless the source is a file."""

    @property
    def column(self) -> int | None:
        """Its column, counted from 1; `None` unless the source is a file."""

    @property
    def variables(self) -> list[str]:
        """The names of the environment variables that it used."""

    @property
    def overridden(self) -> list[Explanation]:
        """The same for each lower layer that set it, nearest first."""

@final
class Loader:
    """One load in progress. Layers are added lowest priority first."""

    def __new__(cls, env: Mapping[str, str]) -> Self: ...
    def add_layers(self, path: str | PathLike[str], dagstack_env: str | None) -> None:
        """Add a base file and its optional layers."""

    def add_file(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        interpolate: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Add one file. With no `format`, its extension decides."""

    def add_tree(self, id: str, tree: Mapping[str, Any], interpolate: bool) -> None:
        """Add a copy of `tree`."""

    def finish(self) -> tuple[Reader, list[str]]:
        """Return the merged layers, and the warnings to log."""

@final
class SectionPlan:
    """What `get_section` needs to know of one schema."""

    def __new__(
        cls,
        shapes: str,
        validate: Callable[[Any], Any],
        issues: Callable[[BaseException, Any], Sequence[tuple[Sequence[str | int], str]] | None],
    ) -> Self: ...

def file_source_id(path: str | PathLike[str], format: str) -> str:
    """Return the id of a file source."""

def source_failed(id: str, message: str) -> ConfigError:
    """Return the error for a user's source that raised, with `message` masked."""

def deep_merge_all(trees: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Merge `trees`, lowest priority first."""

def navigate(tree: object, path: str) -> Any:
    """Return a copy of the value at `path` in `tree`."""

def parse_path(path: str) -> list[str | int]:
    """Split `path` into keys and indices. `[*]`, the whole list, adds no step.

    A malformed path raises a `ConfigError` that is also a `ValueError`.
    """

def interpolate(text: str, env: Mapping[str, str], *, path: str = "", source_id: str | None = None) -> str:
    """Substitute the `${NAME}` references in `text`. `path` and `source_id` label any error."""

def has_interpolation(text: str) -> bool:
    """Return whether `text` holds anything to substitute."""

def is_secret_field(name: str) -> bool:
    """Return whether a key's name looks like that of a secret."""

def mask_value(name: str, value: object) -> Any:
    """Return `value` as a snapshot would show it under the key `name`."""

def canonical_json_dumps(obj: object) -> str:
    """Return `obj` as canonical JSON.

    NaN, infinity, a key that is not a string and an object with no JSON form each raise a
    `ConfigError` that is also a `ValueError`.
    """
