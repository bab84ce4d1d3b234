"""What the options of remote sources and of secret sources have in common."""

import os
from dataclasses import dataclass, field
from datetime import timedelta


@dataclass(frozen=True, kw_only=True)
class Tls:
    """Certificates, as PEM. By default a server is verified against the system's authorities."""

    ca_file: str | os.PathLike[str] | None = None
    """A file or a directory of authorities to trust in place of the system's."""
    ca_pem: str | None = field(default=None, repr=False)
    """The same, as text."""
    cert_file: str | os.PathLike[str] | None = None
    """A certificate to present."""
    key_file: str | os.PathLike[str] | None = None
    """Its key."""
    insecure: bool = False
    """Accepts any certificate, so that anyone on the network can pose as the server."""


def described(**options: object) -> dict[str, object]:
    """Return options as the core reads them. `None` leaves one at the core's default."""
    return {name: _plain(value) for name, value in options.items() if value is not None}


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return described(**vars(value)) if isinstance(value, Tls) else value
