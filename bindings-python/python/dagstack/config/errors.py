"""The error that every call raises."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._reasons import ConfigErrorReason
else:
    from ._lazy import lazy_attributes

    __getattr__, __dir__ = lazy_attributes(globals(), ConfigErrorReason="_reasons")

__all__ = ["ConfigError", "ConfigErrorReason"]


class ConfigError(Exception):
    """A configuration cannot be loaded, or a value cannot be read."""

    path: str
    """The full path of the value at fault; empty for a fault of a whole source."""
    reason: ConfigErrorReason
    """The kind of fault."""
    details: str
    """What was expected, and where the value came from."""
    source_id: str | None
    """The source at fault, if there is one."""
    line: int | None
    """The line in that source, counted from 1."""
    column: int | None
    """The column in that line, counted from 1."""

    def __init__(
        self,
        *,
        path: str,
        reason: ConfigErrorReason | str,
        details: str,
        source_id: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        from ._reasons import ConfigErrorReason

        self.path = path
        self.reason = ConfigErrorReason(reason)
        self.details = details
        self.source_id = source_id
        self.line = line
        self.column = column
        place = f" at '{path}'" if path else ""
        source = "" if source_id is None else f": source='{source_id}'"
        super().__init__(f"{self.reason}{place}: {details}{source}")

    def __repr__(self) -> str:
        position = "" if self.line is None else f", line={self.line}, column={self.column}"
        return (
            f"{type(self).__name__}(path={self.path!r}, reason={self.reason.value!r}, "
            f"details={self.details!r}, source_id={self.source_id!r}{position})"
        )

    def __reduce__(self) -> tuple[object, ...]:
        # The default passes `args` to the constructor, which takes keywords only.
        return _restore, (type(self), self.args), vars(self)


class ConfigValueError(ConfigError, ValueError):
    """A `ConfigError` about an argument of `parse_path` or of the canonical JSON functions."""


def from_fields(
    path: str,
    reason: str,
    details: str,
    source_id: str | None,
    line: int | None,
    column: int | None,
    cause: ConfigError | None,
    os_error: int | None,
) -> ConfigError:
    """Make the exception for an error of the core's. Not part of the public API."""
    error = ConfigError(path=path, reason=reason, details=details, source_id=source_id, line=line, column=column)
    if cause is not None or os_error is not None:
        error.__cause__ = cause if os_error is None or cause else OSError(os_error, os.strerror(os_error))
    return error


def as_value_error(error: ConfigError) -> ConfigValueError:
    """Return the same error as a `ValueError` too. Not part of the public API."""
    return ConfigValueError(**vars(error))


def _restore(cls: type[ConfigError], args: tuple[object, ...]) -> ConfigError:
    return cls.__new__(cls, *args)
