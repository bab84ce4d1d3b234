"""The public names of the Rust crate: the items and anchors of its rendered reference."""

import os
import re
from pathlib import Path

_ITEM = re.compile(r'href="((?:(\w+)/)?(?:struct|enum|trait|type|fn|constant|static|macro|union)\.(\w+)\.html)"')
_MEMBER = re.compile(r' id="(?:method|tymethod|structfield|variant|associatedconstant)\.(\w+)(?:-\d+)?"')
# What follows is another type's, or a trait's.
_END_OF_OWN = re.compile(
    r' id="(?:deref-methods|(?:trait|synthetic|blanket)-implementations|foreign-impls|implementors)'
)
_ALIASED = re.compile(r'pub type \w+ = <a class="struct" href="(struct\.\w+\.html)"[^>]*>\w+</a>&lt;(?:<a[^>]*>)?(\w+)')
# The type that an impl is limited to, as `Etcd` in `impl Remote<Etcd>`. A type parameter is one letter.
_ARGUMENT = re.compile(r"\w+%3C(\w\w+)%3E")


def names() -> set[str]:
    """A module's name comes before its items', as in `audit/Finding`, but `store` is listed with the root."""
    reference = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "doc", "dagstack_config")
    found = set()
    for page, module, item in _ITEM.findall((reference / "all.html").read_text()):
        name = item if module in ("", "store") else f"{module}/{item}"
        found |= {name, *(f"{name}.{member}" for member in _members(reference / page))}
    return found


def _members(page: Path, argument: str | None = None) -> list[str]:
    text = _own_part(page)
    # The methods of `EtcdSource = Remote<Etcd>` are on the page of `Remote`.
    if aliased := _ALIASED.search(text):
        return _members(page.parent / aliased[1], aliased[2])
    parts = [(part, _ARGUMENT.match(part)) for part in text.split(' id="impl-')]
    return _MEMBER.findall("".join(part for part, limit in parts if not limit or limit[1] == argument))


def _own_part(page: Path) -> str:
    return _END_OF_OWN.split(page.read_text(), maxsplit=1)[0]
