"""The public calls that the table times, and how each may grow with the input.

A name is a call's own, then after a comma what sets this use of it apart. Each language's `calls` file has them all.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    name: str
    # Its work is in proportion to the input. Otherwise it should cost the same at any size.
    is_linear: bool
    # The languages that do not have it.
    lacking: tuple[str, ...] = ()


def flat(name: str, *lacking: str) -> Call:
    return Call(name, False, lacking)


def linear(name: str, *lacking: str) -> Call:
    return Call(name, True, lacking)


CALLS = (
    linear("Config.load"),
    linear("Config.load, loose keys"),
    linear("Config.load, with a schema"),
    linear("Config.load, with a .env file"),
    linear("Config.load, with references"),
    linear("Config.load_paths"),
    linear("JsonSchema.new"),
    linear("DirectorySource"),
    linear("JsonFileSource"),
    linear("TomlFileSource"),
    linear("EnvSource"),
    linear("InMemorySource"),
    linear("ConfigSource"),
    linear("Config.reload, unchanged"),
    linear("Config.reload"),
    linear("Config.reload, with a .env file"),
    flat("Config.status"),
    flat("Config.fingerprint"),
    flat("Config.metrics"),
    flat("Reader.has"),
    flat("Reader.get"),
    linear("Reader.get, everything"),
    flat("Reader.get_string"),
    flat("Reader.get_int"),
    flat("Reader.get_int, default"),
    flat("Reader.get_int, error"),
    flat("Reader.get_int, loose"),
    flat("Reader.get_number"),
    flat("Reader.get_bool"),
    flat("Reader.get_duration"),
    flat("Reader.get_bytes"),
    flat("Reader.get_list"),
    linear("Reader.get_list, long"),
    flat("Reader.get_section"),
    linear("Reader.get_section, wide"),
    flat("Reader.scope"),
    flat("Reader.view"),
    flat("Reader.version"),
    flat("Reader.source_ids"),
    flat("Reader.explain"),
    linear("Reader.snapshot"),
    flat("Config.set"),
    flat("Config.set, in the wide map"),
    flat("Config.set, among overrides"),
    linear("Config.set, among subscribers"),
    linear("Config.set, among secrets"),
    flat("Config.set, beside flags"),
    linear("Config.set, with a schema"),
    flat("Config.unset and reset"),
    flat("Config.override"),
    flat("Config.on_change"),
    flat("Config.on_change, set to callback"),
    flat("Config.on_section_change"),
    flat("Config.on_section_change, set to callback"),
    linear("FileSecretSource"),
    linear("SecretSource"),
    flat("Reader.get_string, secret"),
    linear("Config.refresh_secrets"),
    linear("Config.flags, with the load"),
    flat("Config.flags"),
    flat("Flags.enabled"),
    flat("Flags.enabled, error"),
    flat("Flags.evaluate"),
    flat("Flags.value"),
    flat("Flags.snapshot"),
    flat("FlagSnapshot.enabled"),
    flat("FlagSnapshot.evaluate"),
    linear("Flags.list"),
    flat("Flags.set"),
    flat("Flags.kill"),
    flat("Store.open"),
    flat("Store.get"),
    linear("Store.get, wide"),
    flat("Store.entry"),
    flat("Store.schema"),
    linear("Store.list"),
    linear("Store.history"),
    flat("Store.source"),
    flat("Store.subscribe"),
    flat("Store.subscribe, set to callback"),
    flat("Store.set"),
    linear("Store.set, wide"),
    flat("Store.set_if"),
    flat("Store.rollback"),
    flat("Store.register"),
    flat("Store.register and delete"),
    linear("canonical_json"),
    linear("mask_value"),
    flat("is_secret_field"),
    linear("deep_merge", "go"),
    linear("interpolate", "go"),
    linear("navigate", "go"),
    flat("parse_path", "go"),
    linear("check_rollback"),
)
