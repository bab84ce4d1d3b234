"""A Griffe extension for Python's API reference, which would otherwise leave out the getters."""

from copy import copy
from typing import Any

import griffe


class StubOverloads(griffe.Extension):
    """Griffe attaches overloads to their implementation, and a stub has none. So the last overload stands in for it."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        for name, overloads in cls.overloads.items():
            if overloads:
                function = copy(overloads[-1])
                function.overloads = list(overloads)
                cls.set_member(name, function)
