"""HashiCorp Vault's KV secrets, as references and as a layer."""

import os
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeAlias

from . import _native
from ._options import Tls, described
from .secrets import BuiltInSecretSource
from .sources import _BuiltInSource

__all__ = ["AppRoleAuth", "KubernetesAuth", "TokenAuth", "VaultAuth", "VaultLayer", "VaultSource"]


@dataclass(frozen=True)
class TokenAuth:
    """A token that the program already has."""

    token: str = field(repr=False)


@dataclass(frozen=True)
class AppRoleAuth:
    """An AppRole login."""

    role_id: str = field(repr=False)
    secret_id: str = field(repr=False)
    mount_point: str = "approle"


@dataclass(frozen=True)
class KubernetesAuth:
    """A login with a service account's token."""

    role: str
    jwt_path: str | os.PathLike[str] = "/var/run/secrets/kubernetes.io/serviceaccount/token"
    mount_point: str = "kubernetes"


VaultAuth: TypeAlias = TokenAuth | AppRoleAuth | KubernetesAuth
"""How to get a token."""


class VaultSource(BuiltInSecretSource):
    """Vault, as `${secret:vault:mount/path[?version=N][#field]}`. Its token is renewed while a config uses it."""

    def __init__(
        self,
        addr: str,
        auth: VaultAuth,
        *,
        namespace: str | None = None,
        verify: bool | str | os.PathLike[str] = True,
        timeout: float | timedelta = 30.0,
        tls: Tls | None = None,
        poll_interval: float | timedelta | None = None,
    ) -> None:
        """Log in, unless `auth` is a token. It blocks.

        Args:
            addr: The server's URL.
            auth: How to get a token.
            namespace: A namespace of Vault Enterprise.
            verify: A path is short for `Tls(ca_file=verify)`, and false for `Tls(insecure=True)`.
            timeout: How long a request may take.
            tls: The certificates, in place of `verify`.
            poll_interval: How often to look for a rotation while the configuration is watched; 30 s by default.

        Raises:
            ConfigError: An option is invalid, or the login failed.
        """
        if verify is not True:
            if tls is not None:
                raise TypeError("give verify or tls, not both")
            tls = Tls(insecure=True) if verify is False else Tls(ca_file=verify)
        options = described(namespace=namespace, tls=tls, timeout=timeout, poll_interval=poll_interval)
        super().__init__({"kind": "vault", "addr": addr, "auth": _login(auth), **options})
        self._backend.log_in()

    def layer(self, path: str, at: str = "") -> "VaultLayer":
        """Return the fields of the secret at `mount/path` as a source for `load_from`, placed under the path `at`."""
        return VaultLayer(self, path, at)


class VaultLayer(_BuiltInSource):
    """The fields of one secret as a layer, all masked. It shares the login of its `VaultSource`."""

    _is_foreign = True

    def __init__(self, vault: VaultSource, path: str, at: str = "") -> None:
        self._vault, self._path, self._at = vault, path, at
        self.id = vault._backend.layer_id(path, at)
        self.interpolate = False

    def _add_to(self, loader: _native.Loader) -> None:
        loader.add_vault_layer(self._vault._backend, self._path, self._at)


def _login(auth: VaultAuth) -> dict[str, object]:
    match auth:
        case TokenAuth(token):
            return {"kind": "token", "token": token}
        case AppRoleAuth(role_id, secret_id, mount_point):
            return {"kind": "approle", "role_id": role_id, "secret_id": secret_id, "mount_point": mount_point}
        case KubernetesAuth(role, jwt_path, mount_point):
            return {"kind": "kubernetes", "role": role, "jwt_path": jwt_path, "mount_point": mount_point}
    raise TypeError(f"auth must be a TokenAuth, an AppRoleAuth or a KubernetesAuth; got {type(auth)}")
