"""What `Config.override` returns."""

from typing import Self

from ._host import Host
from ._native import Handle


class Override:
    """Values that are in force until `restore()`, or the end of a `with` block."""

    def __init__(self, host: Host, undo: Handle) -> None:
        self._host = host
        self._undo: Handle | None = undo

    def restore(self) -> None:
        """Put back what the overlay held at these paths before. A second call does nothing."""
        if self._undo is not None:
            self._host.ask("restore", self._undo)
            self._undo = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.restore()
