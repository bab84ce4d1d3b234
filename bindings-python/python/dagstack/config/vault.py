"""HashiCorp Vault's KV secrets, as references and as a layer."""

import os
from typing import TypeAlias, Unpack

from ._host import call
from ._options import described
from .remote import AgentAuth, AppRoleAuth, KubernetesAuth, Tls, TokenAuth, _VaultAuth, _VaultOptions
from .secrets import BuiltInSecretSource
from .sources import _BuiltInSource

__all__ = ["AgentAuth", "AppRoleAuth", "KubernetesAuth", "TokenAuth", "VaultAuth", "VaultLayer", "VaultSource"]

VaultAuth: TypeAlias = _VaultAuth
"""How to get a token."""


class VaultSource(BuiltInSecretSource):
    """Vault, as `${secret:vault:mount/path[?version=N][#field]}`. Its token is renewed while a config uses it."""

    def __init__(
        self,
        addr: str,
        auth: VaultAuth,
        *,
        verify: bool | str | os.PathLike[str] = True,
        **options: Unpack[_VaultOptions],
    ) -> None:
        """Log in, unless `auth` is a token. It blocks.

        Args:
            addr: The server's URL.
            auth: How to get a token.
            verify: A path is short for `Tls(ca_file=verify)`, and false for `Tls(insecure=True)`.
            **options: `namespace`, `tls`, `timeout` and `poll_interval`.

        Raises:
            ConfigError: An option is invalid, or the login failed.
        """
        if verify is not True:
            if options.get("tls") is not None:
                raise TypeError("give verify or tls, not both")
            options["tls"] = Tls(insecure=True) if verify is False else Tls(ca_file=verify)
        super().__init__(described(kind="vault", addr=addr, auth=auth, **options))
        call("log_in", self._backend)

    def layer(self, path: str, at: str = "") -> "VaultLayer":
        """Return the fields of the secret at `mount/path` as a source for `load_from`, placed under the path `at`."""
        return VaultLayer(self, path, at)


class VaultLayer(_BuiltInSource):
    """The fields of one secret as a layer, all masked. It shares the login of its `VaultSource`."""

    _is_foreign = True

    def __init__(self, vault: VaultSource, path: str, at: str = "") -> None:
        self._vault, self._path, self._at = vault, path, at
        self.id = call("source_id", self._item())
        self.interpolate = False

    def _item(self) -> object:
        return call("vault_source", self._vault._backend, self._path, self._at)
