"""Numbers that know how a file wrote them, so that the customer id `007` does not come back as `7`.

The mark is on each number, so it survives pickling, copying and rearranging the tree.
"""


class Spelt:
    """A number of a flag's `allow` or `deny` list."""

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
