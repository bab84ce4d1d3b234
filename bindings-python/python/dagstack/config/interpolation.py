"""The substitution of `${NAME}` references, for text of your own."""

from ._native import has_interpolation, interpolate

__all__ = ["has_interpolation", "interpolate"]
