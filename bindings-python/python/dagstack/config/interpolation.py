"""The substitution of `${NAME}` references, for text of your own."""

from collections.abc import Mapping

from ._native import Runner, has_interpolation

__all__ = ["has_interpolation", "interpolate"]


def interpolate(text: str, env: Mapping[str, str], *, path: str = "", source_id: str | None = None) -> str:
    """Substitute the `${NAME}` references in `text`. `path` and `source_id` label any error."""
    substituted: str = Runner(env).call("interpolate", text, path, source_id)
    return substituted
