"""Makes the sources that a request describes."""

from collections.abc import Mapping
from typing import Any

import dagstack.config
from custom import CustomSecretSource, CustomSource, WatchedSource
from dagstack.config import (
    AgentAuth,
    AppRoleAuth,
    ConfigSource,
    DirectorySource,
    EnvSecretSource,
    EnvSource,
    InMemorySource,
    JsonFileSource,
    KubernetesAuth,
    SecretSource,
    Store,
    Tls,
    TokenAuth,
    TomlFileSource,
    VaultSource,
    YamlFileSource,
)
from values import Json, decode, options


class Sources:
    """The objects made for one load."""

    def __init__(self, request: Json, stores: Mapping[str, Store]) -> None:
        self.stores = stores
        self.parts: list[object] = []
        self.secret = [self.make_secret_source(spec) for spec in request.get("secret_sources", ())]
        self.layers = [self.make_source(spec) for spec in request.get("sources", ())]

    def arguments(self, spec: Json) -> Json:
        given = {name: value for name, value in spec.items() if name != "kind"}
        if "tls" in given:
            given["tls"] = Tls(**given["tls"])
        if "auth" in given:
            given["auth"] = LOGINS[given["auth"]["kind"]](**self.arguments(given["auth"]))
        self.parts += options(given, "tls", "auth").values()
        return given

    def make_secret_source(self, spec: Json) -> SecretSource:
        if spec["kind"] == "env":
            return EnvSecretSource(getenv=spec["vars"].get)
        make = CustomSecretSource if spec["kind"] == "custom" else class_of(spec, "SecretSource", "Source")
        return make(**self.arguments(spec))

    def make_source(self, spec: Json) -> ConfigSource:
        match spec["kind"]:
            case "yaml":
                return YamlFileSource(spec["path"], **options(spec, "interpolate", "env"))
            case "json":
                return JsonFileSource(spec["path"], **options(spec, "interpolate", "env"))
            case "toml":
                return TomlFileSource(spec["path"], **options(spec, "interpolate", "env"))
            case "memory":
                tree = decode(spec["tree"])
                return InMemorySource(tree, source_id=spec["id"], **options(spec, "interpolate"))
            case "env":
                return EnvSource(spec["prefix"])
            case "directory":
                return DirectorySource(spec["files"], **options(spec, "dir_env", "dirs"))
            case "custom":
                return WatchedSource(spec) if spec.get("watch") else CustomSource(spec)
            case "store":
                return self.stores[spec["store"]].source(spec["ids"])
            case "vault":
                vault = next(each for each in self.secret if isinstance(each, VaultSource))
                return vault.layer(**self.arguments(spec))
        source: ConfigSource = class_of(spec, "Source")(**self.arguments(spec))
        return source

    def custom(self, source_id: str) -> CustomSource:
        return next(each for each in self.layers if isinstance(each, CustomSource) and each.id == source_id)

    def for_scheme(self, scheme: str) -> Any:
        return next(each for each in self.secret if each.scheme == scheme)


LOGINS = {"token": TokenAuth, "approle": AppRoleAuth, "kubernetes": KubernetesAuth, "agent": AgentAuth}


def class_of(spec: Json, *suffixes: str) -> Any:
    """The first class that is named by the kind and one of `suffixes`, as `EtcdSource` is."""
    names = (spec["kind"].title().replace("_", "") + suffix for suffix in suffixes)
    return getattr(dagstack.config, next(name for name in names if name in dagstack.config.__all__))
