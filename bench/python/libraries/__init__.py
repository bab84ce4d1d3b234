"""One adapter for each library. None imports `typing`, which would be timed with its start."""

# In place of the URLs of a flag service.
NOWHERE = "http://127.0.0.1:1"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Count = Callable[[], int]
    # Each one's attributes, by id.
    Customers = dict[str, dict[str, str]]
    Get = Callable[[str], Any]
    GetSection = Callable[[str, Any], Any]
    Tree = dict[str, Any]
else:
    Count = Customers = Get = GetSection = Tree = object


def walker(tree: Tree) -> Get:
    def get(path: str) -> object:
        value = tree
        for key in path.split("."):
            value = value[key]
        return value

    return get
