"""One adapter for each library. None imports `typing`, which would be timed with its start."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Get = Callable[[str], Any]
    GetSection = Callable[[str, Any], Any]
    Tree = dict[str, Any]
else:
    Get = GetSection = Tree = object


def walker(tree: Tree) -> Get:
    def get(path: str) -> object:
        value = tree
        for key in path.split("."):
            value = value[key]
        return value

    return get
