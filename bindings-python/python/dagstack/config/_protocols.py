"""What users implement, apart from `sources` so that `typing` is imported only when needed."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class ConfigSource(Protocol):
    """One layer of configuration. Any object with these members can go to `Config.load_from`."""

    id: str
    """The source's name in errors and explanations."""

    interpolate: bool
    """Whether `${NAME}` references in the source's strings are substituted."""

    def load(self) -> Mapping[str, Any]:
        """Return the layer's values."""
        ...
