"""The options of a pydantic-settings class that choose its sources. Each is honoured or refused."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

from ._model_facts import variables_of
from .secrets import ResolveContext, SecretRef, SecretValue
from .sources import DirectorySource, InMemorySource, _FileSource

_SCHEME = "secrets_dir"
_FILE = "pass the file's path to the load"
_NAMED_SECRET = "write ${secret:file:NAME} in a file"

# The values that mean what the load does anyway, and what to do in place of any other.
_LIMITED: dict[str, tuple[tuple[object, ...], str]] = {
    "json_file": ((), _FILE),
    "toml_file": ((), _FILE),
    "yaml_file": ((), _FILE),
    "env_file_depth": ((0,), "give the path of the file as env_file"),
    "env_file_encoding": (("utf-8", "utf8", "utf-8-sig", "ascii"), "save the file as UTF-8"),
    "env_nested_delimiter": (("__", "_"), "write __ between the levels of a variable's name"),
    "env_parse_none_str": ((), "write null, which clears any optional field but a plain string"),
    "env_prefix_target": (("variable",), "write the prefix in each alias"),
    "secrets_nested_delimiter": ((), _NAMED_SECRET),
    "secrets_nested_subdir": ((False,), _NAMED_SECRET),
    "secrets_prefix": ((), _NAMED_SECRET),
}


class SecretsDirectory:
    """Answers with a file's text as pydantic-settings reads it, without the white space around it."""

    scheme = id = _SCHEME

    def resolve(self, path: str, ctx: ResolveContext | None = None) -> SecretValue:
        """Read the file at `path`."""
        return SecretValue(Path(path).read_text(encoding="utf-8").strip(), self.id)


def with_own_sources(schema: Any, sources: Iterable[Any], files: int, options: dict[str, Any]) -> Iterable[Any]:
    """Return the `sources` that follow a load's `files`, with the class's secrets between files and variables."""
    _refuse_other_sources(schema)
    prefix = options.get("env_prefix")
    references = _secret_references(schema, schema.model_config["env_prefix"] if prefix is None else prefix)
    if not references:
        return sources
    # Secret sources are no layers, so they go last, where they do not end the run of files.
    ordered = sorted(sources, key=lambda source: hasattr(source, "scheme"))
    leading = [] if files else list(takewhile(lambda each: isinstance(each, _FileSource | DirectorySource), ordered))
    options["files"] = files + len(leading) + 1
    return [*leading, InMemorySource(references, source_id=_SCHEME), *ordered[len(leading) :], SecretsDirectory()]


def command_line(schema: Any, args: Any) -> Any:
    """Return the load's own `args`, or else those that the class asks for."""
    words = schema.model_config.get("cli_parse_args")
    if args is not None or not words:
        return args
    return sys.argv[1:] if words is True else words


def _refuse_other_sources(schema: Any) -> None:
    for name, (allowed, advice) in _LIMITED.items():
        value = schema.model_config.get(name)
        if value is not None and (value.lower() if isinstance(value, str) else value) not in allowed:
            raise TypeError(f"{schema.__name__} sets {name}, which a load cannot follow; remove it, and {advice}")
    owner = next((each for each in schema.__mro__ if "settings_customise_sources" in vars(each)), None)
    if owner is not None and not owner.__module__.startswith("pydantic_settings."):
        raise TypeError(
            f"{owner.__name__} defines settings_customise_sources, which a load does not call; "
            "remove it, and pass the files and sources to the load"
        )


def _secret_references(schema: Any, prefix: str) -> dict[str, SecretRef]:
    """Return a reference for each field that has a file. Its first name that has one counts, in the last folder."""
    given = schema.model_config.get("secrets_dir") or []
    folders = [
        Path(each).expanduser().absolute() for each in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    spell = str if schema.model_config.get("case_sensitive") else str.lower
    files = {spell(file.name): file for each in folders if each.exists() for file in each.iterdir() if file.is_file()}
    references = {}
    for name in schema.model_fields if files else ():
        aliases = variables_of(schema, name)
        by_name = not aliases or schema.model_config.get("validate_by_name")
        names = [spell(each) for each in [*aliases, *([prefix + name] if by_name else [])]]
        if found := next((files[each] for each in names if each in files), None):
            references[aliases[0] if aliases else name] = SecretRef(_SCHEME, str(found))
    return references
