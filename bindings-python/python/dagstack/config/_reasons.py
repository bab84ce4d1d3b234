"""The reasons of errors, apart from `errors` so that `enum` is imported only when one is needed."""

from enum import StrEnum


class ConfigErrorReason(StrEnum):
    """Why a call failed. The values are the same in every language."""

    MISSING = "missing"
    """Nothing is at the path."""
    TYPE_MISMATCH = "type_mismatch"
    """The value is not of the type asked for, and does not convert to it."""
    ENV_UNRESOLVED = "env_unresolved"
    """A reference names a variable that is not set."""
    VALIDATION_FAILED = "validation_failed"
    """A section does not fit its schema, or an option is invalid."""
    PARSE_ERROR = "parse_error"
    """A source, a reference or a path is malformed, or a limit is exceeded."""
    SOURCE_UNAVAILABLE = "source_unavailable"
    """A source cannot be read."""
    RELOAD_REJECTED = "reload_rejected"
    """A change was refused, and the previous values stay."""
    SECRET_UNRESOLVED = "secret_unresolved"
    """A secret reference has no value."""
    SECRET_BACKEND_UNAVAILABLE = "secret_backend_unavailable"
    """The store that holds a secret cannot be reached."""
    SECRET_PERMISSION_DENIED = "secret_permission_denied"
    """The store that holds a secret refused access to it."""
