"""Layered YAML and JSON configuration that means the same in Python, Node, Go and Rust.

config = Config.load("app-config.yaml")
port = config.get_int("database.port", 5432)
"""

from __future__ import annotations

from ._native import ChangeEvent, Explanation, Reader, SourceStatus, __version__
from .config import Config

# Importing `typing` or `enum` takes longer than loading a configuration. So the modules on the
# load-and-read path spell this flag out, and names that `Config.load` can do without are imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._override import Override
    from ._protocols import ConfigSource, WatchableSource
    from ._reasons import ConfigErrorReason
    from .errors import ConfigError
    from .sources import DirectorySource, EnvSource, InMemorySource, JsonFileSource, YamlFileSource
    from .subscription import Subscription
else:
    from ._lazy import lazy_attributes

    __getattr__, __dir__ = lazy_attributes(
        globals(),
        ConfigError="errors",
        ConfigErrorReason="_reasons",
        ConfigSource="_protocols",
        DirectorySource="sources",
        EnvSource="sources",
        InMemorySource="sources",
        JsonFileSource="sources",
        Override="_override",
        Subscription="subscription",
        WatchableSource="_protocols",
        YamlFileSource="sources",
    )

__all__ = [
    "ChangeEvent",
    "Config",
    "ConfigError",
    "ConfigErrorReason",
    "ConfigSource",
    "DirectorySource",
    "EnvSource",
    "Explanation",
    "InMemorySource",
    "JsonFileSource",
    "Override",
    "Reader",
    "SourceStatus",
    "Subscription",
    "WatchableSource",
    "YamlFileSource",
    "__version__",
]
