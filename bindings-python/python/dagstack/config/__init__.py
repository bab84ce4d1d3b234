"""Layered YAML and JSON configuration that means the same in Python, Node, Go and Rust.

config = Config.load("app-config.yaml")
port = config.get_int("database.port", 5432)
"""

from __future__ import annotations

from ._native import ChangeEvent, Evaluation, Explanation, Flags, FlagSnapshot, Reader, SourceStatus, __version__
from .config import Config

# Importing `typing` or `enum` takes longer than loading a configuration. So the modules on the
# load-and-read path spell this flag out, and names that `Config.load` can do without are imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._override import Override
    from ._protocols import ConfigSource, WatchableSource
    from ._reasons import ConfigErrorReason
    from .errors import ConfigError
    from .flags import FlagDefinition, FlagReason, Violation, check_rollback
    from .secrets import (
        AsyncSecretSource,
        EnvSecretSource,
        FileSecretSource,
        ResolveContext,
        SecretRef,
        SecretSource,
        SecretValue,
    )
    from .sources import DirectorySource, EnvSource, InMemorySource, JsonFileSource, YamlFileSource
    from .store import Store, StoreError
    from .subscription import Subscription
    from .vault import VaultSource
else:
    from ._lazy import lazy_attributes

    __getattr__, __dir__ = lazy_attributes(
        globals(),
        AsyncSecretSource="secrets",
        ConfigError="errors",
        ConfigErrorReason="_reasons",
        ConfigSource="_protocols",
        DirectorySource="sources",
        EnvSecretSource="secrets",
        EnvSource="sources",
        FileSecretSource="secrets",
        FlagDefinition="flags",
        FlagReason="flags",
        InMemorySource="sources",
        JsonFileSource="sources",
        Override="_override",
        ResolveContext="secrets",
        SecretRef="secrets",
        SecretSource="secrets",
        SecretValue="secrets",
        Store="store",
        StoreError="store",
        Subscription="subscription",
        VaultSource="vault",
        Violation="flags",
        WatchableSource="_protocols",
        YamlFileSource="sources",
        check_rollback="flags",
    )

__all__ = [
    "AsyncSecretSource",
    "ChangeEvent",
    "Config",
    "ConfigError",
    "ConfigErrorReason",
    "ConfigSource",
    "DirectorySource",
    "EnvSecretSource",
    "EnvSource",
    "Evaluation",
    "Explanation",
    "FileSecretSource",
    "FlagDefinition",
    "FlagReason",
    "FlagSnapshot",
    "Flags",
    "InMemorySource",
    "JsonFileSource",
    "Override",
    "Reader",
    "ResolveContext",
    "SecretRef",
    "SecretSource",
    "SecretValue",
    "SourceStatus",
    "Store",
    "StoreError",
    "Subscription",
    "VaultSource",
    "Violation",
    "WatchableSource",
    "YamlFileSource",
    "__version__",
    "check_rollback",
]

# `make generate` writes the rest of this file.
if TYPE_CHECKING:
    from .remote import (
        AppRoleAuth,
        ConsulSource,
        EtcdSource,
        HttpSource,
        KubernetesAuth,
        KubernetesSecretSource,
        KubernetesSource,
        SqlSource,
        Tls,
        TokenAuth,
        UrlSource,
    )

__all__ += [
    "AppRoleAuth",
    "ConsulSource",
    "EtcdSource",
    "HttpSource",
    "KubernetesAuth",
    "KubernetesSecretSource",
    "KubernetesSource",
    "SqlSource",
    "Tls",
    "TokenAuth",
    "UrlSource",
]
