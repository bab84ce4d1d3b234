"""The masking of snapshots and errors, for output of your own."""

from ._native import MASKED_PLACEHOLDER, is_secret_field, mask_value

__all__ = ["MASKED_PLACEHOLDER", "is_secret_field", "mask_value"]
