"""Layered YAML and JSON configuration that means the same in Python, Node, Go and Rust.

config = Config.load("app-config.yaml")
port = config.get_int("database.port", 5432)
"""

from __future__ import annotations

from ._native import Explanation, Reader, __version__
from .config import Config
from .errors import ConfigError
from .sources import InMemorySource, JsonFileSource, YamlFileSource

# Importing `typing` or `enum` takes longer than loading a configuration. So the modules on the
# load-and-read path spell this flag out, and names that need either are imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._protocols import ConfigSource
    from ._reasons import ConfigErrorReason
else:
    from ._lazy import lazy_attributes

    __getattr__, __dir__ = lazy_attributes(globals(), ConfigErrorReason="_reasons", ConfigSource="_protocols")

__all__ = [
    "Config",
    "ConfigError",
    "ConfigErrorReason",
    "ConfigSource",
    "Explanation",
    "InMemorySource",
    "JsonFileSource",
    "Reader",
    "YamlFileSource",
    "__version__",
]
