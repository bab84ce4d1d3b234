"""The compiled core. Import its public names from `dagstack.config` and its submodules."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import Any, Final, Self, TypeVar, Unpack, final, overload

from typing_extensions import disjoint_base

from ._host import Host
from ._secret_sources import SecretSources
from .errors import ConfigError
from .flags import FlagDefinition, FlagReason

__all__ = [
    "MASKED_PLACEHOLDER",
    "ChangeEvent",
    "Engine",
    "Evaluation",
    "Explanation",
    "FlagSnapshot",
    "Flags",
    "Loader",
    "Reader",
    "Restore",
    "SecretBackend",
    "SectionPlan",
    "SourceStatus",
    "Stamp",
    "Store",
    "StoreEvents",
    "StoreWarnings",
    "__version__",
    "canonical_json_dumps",
    "deep_merge_all",
    "file_source_id",
    "has_interpolation",
    "interpolate",
    "interrupt_thread",
    "is_secret_field",
    "mask_value",
    "navigate",
    "parse_path",
    "prepare_for_fork",
    "resolve_variable",
    "run_guarded",
    "scrub_values",
    "secret_source_failed",
    "source_failed",
    "source_id",
]

_T = TypeVar("_T")

__version__: Final[str]

MASKED_PLACEHOLDER: Final[str]
"""What is shown in place of a secret."""

@disjoint_base
class Reader:
    """Reads a configuration, a view of it, or the section of either that `scope` gave.

    A path is like `database.host` or `servers[0].port`; the empty path is the whole tree. A getter
    raises `ConfigError`. Its `default` is returned, as given, only when the path is missing: never
    for null or for a value of the wrong type. The first read of a secret fetches it, and blocks.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...
    def _bind(self, reader: Reader) -> None: ...
    def _scrub(self, message: str) -> str: ...
    @property
    def _live_host(self) -> Host | None:
        """`None` for a view with no secret references."""

    @property
    def _is_whole_and_live(self) -> bool: ...
    def _masked_keys(self, is_plain: bool) -> list[str]:
        """Return the keys that a copy must mask. A plain copy has the values without their origins."""

    def _unresolved(self) -> tuple[Any, set[str], bool]:
        """Return the tree with its `SecretRef`s, their schemes, and whether it holds values of a Vault layer."""

    @property
    def version(self) -> int:
        """Starts at 1, and rises by one with each accepted change."""

    def view(self) -> Reader:
        """Return a reader that stays at the current version. Take one for each request."""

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

        `include_secrets` fetches and shows what secret sources give, except under a secret-looking key.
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

    @property
    def absent(self) -> bool:
        """Whether there is no value: `unset` hides the key, or it is frozen and was absent at the start."""

    @property
    def pending(self) -> Explanation | None:
        """For a frozen key whose sources have changed, what a restart would load."""

@final
class ChangeEvent:
    """One leaf that a change set, altered or removed. Its printed form masks secrets."""

    def _scrub(self, message: str) -> str: ...
    @property
    def path(self) -> str:
        """The leaf's full path. A list is one leaf."""

    @property
    def old_value(self) -> Any:
        """The value before the change, unmasked; `None` if the leaf is new."""

    @property
    def new_value(self) -> Any:
        """The value after the change, unmasked; `None` if the leaf is gone."""

    @property
    def added(self) -> bool:
        """Whether the leaf is new, which tells an absent `old_value` from a null one."""

    @property
    def removed(self) -> bool:
        """Whether the leaf is gone, which tells an absent `new_value` from a null one."""

    @property
    def source_id(self) -> str:
        """The source that gives the new value, or that dropped or hid the old one."""

    @property
    def change_id(self) -> str:
        """The same for every event of one change: the version that it made, as text."""

    @property
    def timestamp(self) -> datetime:
        """When the change was accepted, in UTC."""

@final
class SourceStatus:
    """The health of one source."""

    @property
    def source_id(self) -> str:
        """The source's id."""

    @property
    def watched(self) -> bool:
        """Whether its changes are being followed."""

    @property
    def healthy(self) -> bool:
        """Whether its latest content is in force."""

    @property
    def accepted_at(self) -> datetime:
        """When its content was last accepted, in UTC."""

    @property
    def last_error(self) -> ConfigError | None:
        """Why it is not healthy."""

@final
class Flags:
    """The feature flags of one section, as they are at each call. It keeps its configuration open."""

    def _changed_key(self, path: str) -> str: ...
    @property
    def path(self) -> str:
        """The section's path."""

    def enabled(self, key: str, customer_id: str | None = None) -> bool:
        """Return whether the flag is on for this customer. An unknown flag is a `ConfigError`, `missing`."""

    def evaluate(self, key: str, customer_id: str | None = None) -> Evaluation:
        """Return the flag's value for this customer, with the reason and the version."""

    @property
    def version(self) -> int:
        """The configuration's version."""

    def list(self) -> dict[str, FlagDefinition]:
        """Return each flag's definition, by key."""

    def snapshot(self) -> FlagSnapshot:
        """Return the flags as they are now, in constant time. Take one for each request."""

    def set(self, key: str, **definition: Unpack[FlagDefinition]) -> None:
        """Replace a flag's whole definition, in this process. It cannot hide a source's kill."""

    def kill(self, key: str, killed: bool = True) -> None:
        """Kill a flag in this process, or withdraw that kill. That is `reload_rejected` while a source kills it."""

@final
class FlagSnapshot:
    """The flags at one version of the configuration."""

    def enabled(self, key: str, customer_id: str | None = None) -> bool:
        """Return whether the flag is on for this customer. An unknown flag is a `ConfigError`, `missing`."""

    def evaluate(self, key: str, customer_id: str | None = None) -> Evaluation:
        """Return the flag's value for this customer, with the reason and the version."""

    @property
    def version(self) -> int:
        """The configuration's version."""

    def list(self) -> dict[str, FlagDefinition]:
        """Return each flag's definition, by key."""

@final
class Evaluation:
    """The answer for one flag and one customer."""

    @property
    def key(self) -> str:
        """The flag's key."""

    @property
    def customer_id(self) -> str:
        """Empty if there was none."""

    @property
    def value(self) -> bool:
        """Whether the flag is on."""

    @property
    def reason(self) -> FlagReason:
        """The rule that decided."""

    @property
    def version(self) -> int:
        """The version of the configuration that answered."""

    @property
    def _open_feature_reason(self) -> str: ...

@final
class SecretBackend:
    """A built-in secret source, given its `kind` and options."""

    def __new__(cls, spec: Mapping[str, object]) -> Self: ...
    @property
    def scheme(self) -> str: ...
    @property
    def id(self) -> str: ...
    def log_in(self) -> None: ...
    def resolve(self, path: str) -> tuple[str, str | None, datetime | None]:
        """Return a secret's value, version and expiry."""

    def layer_id(self, path: str, at: str) -> str:
        """Check the options of a Vault layer, and return its id."""

@final
class Stamp:
    """The moment at which a load began, so that a slow one cannot undo a later one."""

    def __new__(cls) -> Self: ...

@final
class Restore:
    """What undoes some edits."""

@final
class Engine:
    """The core's side of one live configuration. During a call, it turns to `host` for what only Python can do."""

    def reader(self, host: Host) -> Reader:
        """Return a reader that follows changes, and keeps `host` alive."""

    @property
    def env(self) -> Mapping[str, str]: ...
    @property
    def secret_sources(self) -> SecretSources | None: ...
    def view(self) -> Reader: ...
    def start(self, host: Host) -> None: ...
    def reload(self, host: Host) -> None: ...
    def refresh_secrets(self, host: Host) -> None: ...
    def resolve_wanted(self, host: Host) -> None: ...
    def flags(self, host: Host, path: str) -> Flags: ...
    def set(self, host: Host, values: Sequence[tuple[str, object]]) -> Restore: ...
    def unset(self, host: Host, path: str) -> None: ...
    def reset(self, host: Host, path: str) -> None: ...
    def restore(self, host: Host, undo: Restore) -> None: ...
    def offer(self, began: Stamp, source: int, content: Mapping[str, Any] | ConfigError) -> None:
        """Leave what a user's source reported for `apply_watched`."""

    def wait(self) -> bool:
        """Block until there is something for `apply_watched`; false once closed."""

    def apply_watched(self, host: Host) -> None: ...
    def subscribe(self, host: Host, id: int, path: str, is_section: bool) -> str | None:
        """Register a subscription, and return why it is inactive, if it is."""

    def unsubscribe(self, id: int) -> None: ...
    def next_event(self, id: int) -> tuple[ChangeEvent] | tuple[Reader, Reader] | None:
        """Return a changed leaf, or the views before and after a section's change."""

    def status(self) -> list[SourceStatus]: ...
    def close(self) -> None: ...
    def is_closed(self) -> bool: ...
    def after_fork(self, host: Host) -> None: ...

@final
class Loader:
    """One load in progress. Layers are added lowest priority first."""

    def __new__(
        cls, env: Mapping[str, str], options: Mapping[str, object] | None = None, eager_secrets: bool = False
    ) -> Self: ...
    @property
    def has_remote_source(self) -> bool: ...
    @property
    def source_count(self) -> int: ...
    def add(self, spec: Mapping[str, object], env: Mapping[str, str] | None = None) -> None:
        """Add a built-in source, given its `kind` and options."""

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

    def add_vault_layer(self, vault: SecretBackend, path: str, at: str) -> None: ...
    def add_store_layer(self, owner: object, store: Store, ids: list[str], variables: dict[str, str]) -> None: ...
    def add_tree(
        self,
        id: str,
        tree: Mapping[str, Any] | Reader,
        interpolate: bool,
        is_watchable: bool = False,
        is_memory: bool = False,
    ) -> None:
        """Add a copy of `tree`. With `is_memory`, secret references in its strings count even without `interpolate`."""

    def add_secret_source(self, backend: SecretBackend) -> None: ...
    def add_own_secret_source(self, scheme: str, id: str) -> None: ...
    def unresolved(self) -> dict[str, Any]:
        """Return the merged layers, with a `SecretRef` for each reference."""

    def finish(self, secret_sources: SecretSources | None = None) -> tuple[Engine, list[str]]:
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

def source_id(spec: Mapping[str, object]) -> str:
    """Check a built-in source, given its `kind` and options, and return its id."""

def resolve_variable(source_id: str, path: str, env: object) -> tuple[str, str | None, datetime | None]:
    """Resolve `path` as the `env` scheme does, through `env.get`."""

def secret_source_failed(message: str) -> ConfigError:
    """Return the error for a user's secret source that raised, with `message` masked."""

def interrupt_thread(ident: int) -> None:
    """Raise `SystemExit` in a thread, when it next runs Python code."""

def prepare_for_fork() -> None:
    """Finish what the module sets up at first use, which a child could not."""

def run_guarded(work: Callable[[], object]) -> None:
    """Call `work`. If the interpreter's teardown would end this thread meanwhile, it sleeps for ever instead."""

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

@final
class Store:
    def __new__(
        cls, options: Mapping[str, object], secret_sources: list[SecretBackend], variables: dict[str, str]
    ) -> Self: ...
    @property
    def location(self) -> str: ...
    def register(self, id: str, name: str, description: str, values: Sequence[object]) -> int: ...
    def get(self, id: str, variables: dict[str, str]) -> Any: ...
    def entry(self, id: str) -> dict[str, Any]: ...
    def set(self, id: str, value: object, if_revision: int | None) -> int: ...
    def summaries(self) -> list[dict[str, Any]]: ...
    def schema(self, id: str) -> dict[str, Any]: ...
    def delete(self, id: str) -> int: ...
    def history(self, id: str, reveal: bool) -> list[dict[str, Any]]: ...
    def rollback(self, id: str, revision: int, if_revision: int | None) -> int: ...
    def listen(self, id: str | None, kinds: list[str]) -> StoreEvents: ...
    def layer_id(self, ids: list[str]) -> str: ...
    def warnings(self) -> StoreWarnings: ...
    def close(self) -> None: ...

@final
class StoreEvents:
    def wait(self) -> bool: ...
    def take(self, variables: dict[str, str]) -> dict[str, Any] | None: ...
    def close(self) -> None: ...

@final
class StoreWarnings:
    def wait(self) -> bool: ...
    def take(self) -> str | None: ...

def scrub_values(message: str, values: object) -> str: ...
