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
    from .remote import ConsulSource, EtcdSource, HttpSource, KubernetesSource, SqlSource, Tls
    from .secrets import (
        AsyncSecretSource,
        EnvSecretSource,
        FileSecretSource,
        KubernetesSecretSource,
        ResolveContext,
        SecretRef,
        SecretSource,
        SecretValue,
    )
    from .sources import DirectorySource, EnvSource, InMemorySource, JsonFileSource, YamlFileSource
    from .store import Store, StoreError
    from .subscription import Subscription
    from .vault import AppRoleAuth, KubernetesAuth, TokenAuth, VaultSource
else:
    from ._lazy import lazy_attributes

    __getattr__, __dir__ = lazy_attributes(
        globals(),
        AppRoleAuth="vault",
        AsyncSecretSource="secrets",
        ConfigError="errors",
        ConfigErrorReason="_reasons",
        ConfigSource="_protocols",
        ConsulSource="remote",
        DirectorySource="sources",
        EnvSecretSource="secrets",
        EnvSource="sources",
        EtcdSource="remote",
        FileSecretSource="secrets",
        FlagDefinition="flags",
        FlagReason="flags",
        HttpSource="remote",
        InMemorySource="sources",
        JsonFileSource="sources",
        KubernetesAuth="vault",
        KubernetesSecretSource="secrets",
        KubernetesSource="remote",
        Override="_override",
        ResolveContext="secrets",
        SecretRef="secrets",
        SecretSource="secrets",
        SecretValue="secrets",
        SqlSource="remote",
        Store="store",
        StoreError="store",
        Subscription="subscription",
        Tls="remote",
        TokenAuth="vault",
        VaultSource="vault",
        Violation="flags",
        WatchableSource="_protocols",
        YamlFileSource="sources",
        check_rollback="flags",
    )

__all__ = [
    "AppRoleAuth",
    "AsyncSecretSource",
    "ChangeEvent",
    "Config",
    "ConfigError",
    "ConfigErrorReason",
    "ConfigSource",
    "ConsulSource",
    "DirectorySource",
    "EnvSecretSource",
    "EnvSource",
    "EtcdSource",
    "Evaluation",
    "Explanation",
    "FileSecretSource",
    "FlagDefinition",
    "FlagReason",
    "FlagSnapshot",
    "Flags",
    "HttpSource",
    "InMemorySource",
    "JsonFileSource",
    "KubernetesAuth",
    "KubernetesSecretSource",
    "KubernetesSource",
    "Override",
    "Reader",
    "ResolveContext",
    "SecretRef",
    "SecretSource",
    "SecretValue",
    "SourceStatus",
    "SqlSource",
    "Store",
    "StoreError",
    "Subscription",
    "Tls",
    "TokenAuth",
    "VaultSource",
    "Violation",
    "WatchableSource",
    "YamlFileSource",
    "__version__",
    "check_rollback",
]
