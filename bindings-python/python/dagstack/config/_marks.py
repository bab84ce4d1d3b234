"""Values that keep what the core knows of them, when a user's source passes on what a built-in one loaded.

The mark is on each value, so it survives pickling, caching, copying and rearranging the tree.
"""


class Substituted(str):
    """A string whose dollar signs are plain text, so that it is not substituted again."""

    __slots__ = ()


class Spelt:
    """A number of a flag's `allow` or `deny` list. The customer id `007` must not come back as `7`."""

    spelling: str


class SpeltInt(Spelt, int):
    """An integer such as `007` or `0x1F`."""


class SpeltFloat(Spelt, float):
    """A float such as `1.50`."""


def spelt(number: float, spelling: str) -> Spelt:
    """Return `number`, marked with `spelling`."""
    marked = SpeltInt(number) if isinstance(number, int) else SpeltFloat(number)
    marked.spelling = spelling
    return marked


class Typed:
    """A value for the overlay, which may have a field's own type. Elsewhere that could lose a secret's mask."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value
