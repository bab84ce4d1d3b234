"""Canonical JSON (RFC 8785, with integers in full): equal values give equal bytes."""

from ._native import canonical_json_dumps

__all__ = ["canonical_json_dumpb", "canonical_json_dumps"]


def canonical_json_dumpb(obj: object) -> bytes:
    """Return `canonical_json_dumps(obj)` as UTF-8."""
    return canonical_json_dumps(obj).encode()
