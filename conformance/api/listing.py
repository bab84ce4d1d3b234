"""Reads api.yaml, spells its names for a language, and compares them with what that language has."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dagstack.config import YamlFileSource

Listing = dict[str, Any]

_NAME = re.compile(r"(?:(?P<owner>[\w/]+)\.)?(?P<member>\w+)(?:\((?P<options>[\w ]+)\))?")
_GO_INITIALISMS = {word.lower(): word for word in ("API", "CA", "ID", "IDs", "JSON", "JWT", "PEM", "TLS")}


def read() -> Listing:
    return YamlFileSource(Path(__file__).parents[1] / "api.yaml", interpolate=False).load()


def faults(listing: Listing, language: str, surface: set[str]) -> list[str]:
    """Each name that `surface` lacks or has in excess, and each exception that no longer applies."""
    exceptions = [exception for exception in listing["exceptions"] if language in exception]
    found = [f"an exception gives no reason: {each[language]}" for each in exceptions if not each.get("why")]
    spelt = {name: own for each in exceptions for name, own in each[language].get("spelt", {}).items()}
    spelt |= {name: None for each in exceptions for name in each[language].get("lacks", [])}
    speller = _Speller(language, spelt)
    expected = {own: name for name in _names(listing) if (own := speller.spell(name))}
    found += [f"missing: {own}, for {name}" for own, name in expected.items() if own not in surface]
    found += [f"stale exception: {pattern}" for pattern in spelt.keys() - speller.used]

    extra, allowed = surface - expected.keys(), set()
    for pattern in (pattern for each in exceptions for pattern in each[language].get("adds", [])):
        for alternative in _alternatives(pattern):
            named = {name for name in extra if re.fullmatch(_regex(alternative), name)}
            if not named:
                found.append(f"stale exception: {alternative}")
            # A type brings its members, and a call its options, unless the list has some of them.
            whole = {name for name in named if not any(own.startswith(f"{name}.") for own in expected)}
            allowed |= named | {name for name in extra if _parents(name) & whole}
    return sorted(found + [f"extra: {name}" for name in extra - allowed])


def _names(listing: Listing) -> Iterator[str]:
    yield from listing["types"]
    members = [f"{owner}.{member}" for owner, group in listing["types"].items() for member in group]
    for entry in listing["functions"] + members:
        call, _, options = entry.removesuffix(")").partition("(")
        yield call
        yield from (f"{call}({option})" for option in options.split())


def _parents(name: str) -> set[str]:
    return {name.partition(".")[0], name.partition("(")[0]}


def _alternatives(pattern: str) -> list[str]:
    if not (group := re.search(r"\{(.*?)\}", pattern)):
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [each for word in group[1].split(",") for each in _alternatives(before + word + after)]


def _regex(pattern: str) -> str:
    return re.escape(pattern).replace(r"\*", r"(\w+)")


class _Speller:
    def __init__(self, language: str, exceptions: dict[str, str | None]) -> None:
        self.language, self.exceptions = language, exceptions
        self.used: set[str] = set()
        exact_first = sorted(exceptions, key=lambda key: "*" in key)
        self.patterns = [(key, re.compile(_regex(each))) for key in exact_first for each in _alternatives(key)]

    def spell(self, name: str) -> str | None:
        """The language's name for `name`, or `None` if it has none."""
        for key, pattern in self.patterns:
            if match := pattern.fullmatch(name):
                self.used.add(key)
                own = self.exceptions[key]
                return own and own.replace("*", self.cased(match[1]) if match.groups() else "")
        parts = _NAME.fullmatch(name)
        assert parts, f"a malformed name: {name}"
        owner, member, option = parts.groups()
        # An exception for a type holds for its members, and one for a call for its options.
        parent = name.partition("(")[0] if option else owner
        own_parent = parent and self.spell(parent)
        if parent and not own_parent:
            return None
        if option and member == "new" and self.language in ("rust", "go"):
            return f"{self.spell(owner)}.{'With' * (self.language == 'go')}{self.cased(option)}"
        if option:
            return f"{own_parent}({self.cased(option)})"
        if owner and self.language == "go" and member == "new":
            return f"New{own_parent}"
        if owner and self.language == "go" and member.isupper():
            return f"{own_parent}{self.cased(member)}"
        if owner:
            return f"{own_parent}.{self.cased(member)}"
        return member if member.isupper() and self.language == "rust" else self.cased(member)

    def cased(self, name: str) -> str:
        words = name.lower().split("_")
        if not name.islower() and not name.isupper():
            return name
        if self.language == "go":
            return "".join(_GO_INITIALISMS.get(word, word.title()) for word in words)
        if self.language == "rust" and name.isupper():
            return "".join(map(str.title, words))
        if self.language == "node" and name.islower():
            return words[0] + "".join(map(str.title, words[1:]))
        return name
