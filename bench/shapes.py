"""The input of the table of calls, drawn from a seed, with the answer that each call must give on it.

It shares no shape with `inputs.py`: one very wide map, a long list, an uneven tree of any depth, keys that are not
ASCII or need an escape, and quoted text. Each call has a list of arguments in `plan.json`, and so a list of answers.
"""

import json
import random
from collections.abc import Iterator
from typing import Any

from inputs import Input, Tree, bucket, merged, substitute

SEED = 2027
ARGUMENTS = 32
WORDS = ("cache", "relay", "quota", "größe", "shard", "índice", "window", "queue", "路由", "backend", "v2", "fallback")
# As many as a container has, since some calls copy them.
VARIABLES = {f"UNUSED_{number}": "x" * 30 for number in range(40)} | {"SITE": "north"}

Path = tuple[str, ...]


def shapes(size: int, seed: int = SEED) -> Input:
    """About `size` leaves, a tenth as many flags, entries and variables, and a fiftieth as many secrets."""
    chance = random.Random(seed)
    plan: Tree = {}
    files: dict[str, str] = {}
    answers: Tree = {}
    for part in (configuration, secrets, flags, store, settings):
        answers |= part(size, chance, plan, files)
    files["plan.json"] = json.dumps(plan)
    return Input((), "", {f"call:{name}": answer for name, answer in answers.items()}, files, VARIABLES)


def configuration(size: int, chance: random.Random, plan: Tree, files: dict[str, str]) -> Tree:
    tenants = {name(chance): {"quota": chance.randrange(1000), "plan": chance.choice(WORDS)} for _ in range(size // 5)}
    hosts = [f"{name(chance)}.example.net" for _ in range(size // 10)]
    base = {"tenants": tenants, "hosts": hosts, "tree": uneven(size // 2, chance), "dial": {"level": 0}}
    local = {"tenants": {key: {"quota": 1000} for key in chance.sample(list(tenants), size // 50)}}
    tree = json.loads(substitute(json.dumps(merged(base, local)), VARIABLES))
    files |= {"app.yaml": as_yaml(base), "app.local.yaml": as_yaml(local), "app.json": json.dumps(tree, indent=2)}
    files["app.toml"] = as_toml(tree)

    found = dict(leaves(tree["tree"], ("tree",)))
    values = {}
    for kind in ("int", "number", "bool", "string", "duration", "list"):
        paths = chance.choices([path for path in found if path[-1].endswith(kind)], k=ARGUMENTS)
        plan[kind], values[kind] = [spelled(path) for path in paths], [found[path] for path in paths]
        if kind == "int":
            steps = [len(path) for path in paths]
    chosen = chance.choices(list(tenants), k=ARGUMENTS)
    sections = [tree["tenants"][key] for key in chosen]
    quotas = [section["quota"] for section in sections]
    tenth = list(tenants)[: size // 10]
    plan |= {
        "tenant": [f"tenants.{key}" for key in chosen],
        "loose": [f"Tenants.{key.upper()}.Quota" for key in chosen],
        "absent": [f"tenants.{name(chance)}" for _ in range(4)],
        "tenth": [f"tenants.{key}.quota" for key in tenth],
        "variables": {f"APP_TENANTS__{key.upper()}__QUOTA": "7" for key in tenth},
        "text": "https://${SITE}.example.net:${PORT:-8443}/ " * (size // 10),
        "records": [number % 10 for number in range(size)],
    }
    whole_loads = ("Config.load", "Config.load_paths", "Config.load, loose keys", "DirectorySource", "JsonFileSource")
    changes = (
        *("Config.reload, unchanged", "Config.reload", "Config.set", "Config.set, in the wide map"),
        *("Config.set, among overrides", "Config.set, among subscribers", "Config.unset and reset", "Config.override"),
        *("Config.on_change", "Config.on_section_change"),
        *("Config.on_change, set to callback", "Config.on_section_change, set to callback"),
    )
    return {
        **dict.fromkeys((*whole_loads, "TomlFileSource", "InMemorySource", "ConfigSource", "deep_merge"), (tree,)),
        **dict.fromkeys(("Reader.get, everything", "Reader.snapshot", "mask_value", "canonical_json"), (tree,)),
        **dict.fromkeys(changes, (True,)),
        "EnvSource": [{"tenants": {key: {"quota": "7"} for key in tenth}}],
        "Config.status": [2],
        "Config.fingerprint": [16],
        "Config.metrics": [True],
        "Reader.source_ids": [2],
        "Reader.version": [1],
        "Reader.view": [1],
        "Reader.has": [True] * ARGUMENTS,
        **dict.fromkeys(("Reader.get", "Reader.get_int", "Reader.explain", "navigate"), values["int"]),
        **{f"Reader.get_{kind}": values[kind] for kind in ("number", "bool", "string", "list")},
        "Reader.get_duration": [int(text.removesuffix("ms")) for text in values["duration"]],
        "Reader.get_list, long": [hosts],
        "Reader.get_int, default": [-1] * 4,
        "Reader.get_int, error": ["missing"] * 4,
        "Reader.get_int, loose": quotas,
        "Reader.scope": quotas,
        "Reader.get_section": sections,
        "Reader.get_section, wide": [tree["tenants"]],
        "parse_path": steps,
        "interpolate": [substitute(plan["text"], VARIABLES)],
        "is_secret_field": [False] * ARGUMENTS,
        "check_rollback": [size // 10],
    }


def secrets(size: int, chance: random.Random, plan: Tree, files: dict[str, str]) -> Tree:
    values = {name(chance): name(chance) * 3 for _ in range(size // 50)}
    files |= {f"secrets/{key}": value for key, value in values.items()}
    files["secrets.yaml"] = as_yaml({"logins": {key: f"${{secret:file:{key}}}" for key in values}})
    chosen = chance.choices(list(values), k=ARGUMENTS)
    plan["secret"] = [f"logins.{key}" for key in chosen]
    return {
        "FileSecretSource": [values],
        "SecretSource": [{key: key for key in values}],
        "Reader.get_string, secret": [values[key] for key in chosen],
        "Config.refresh_secrets": [values],
        "Config.set, among secrets": [True],
    }


def flags(size: int, chance: random.Random, plan: Tree, files: dict[str, str]) -> Tree:
    def customers(count: int) -> list[str]:
        return sorted(name(chance) for _ in range(count))

    definitions = {
        f"{chance.choice(WORDS)}_{name(chance)}": {
            "percentage": chance.randrange(1, 100),
            "allow": customers(chance.choice((0, 0, 1, 8))),
            "deny": customers(chance.choice((0, 0, 0, 2))),
        }
        for _ in range(size // 10)
    }
    files["flags.yaml"] = as_yaml({"flags": definitions, "dial": {"level": 0}})
    keys = chance.choices(list(definitions), k=ARGUMENTS)
    plan["flag"] = asked = [[key, chance.choice([*definitions[key]["allow"][:1], name(chance)])] for key in keys]
    on = [
        customer in definitions[key]["allow"] or bucket(customer, key) < definitions[key]["percentage"] * 100
        for key, customer in asked
    ]
    return {
        **dict.fromkeys(("Flags.enabled", "Flags.evaluate", "FlagSnapshot.enabled", "FlagSnapshot.evaluate"), on),
        **dict.fromkeys(("Config.flags, with the load", "Flags.list"), (len(definitions),)),
        **dict.fromkeys(("Config.flags", "Flags.snapshot"), (1,)),
        **dict.fromkeys(("Flags.set", "Flags.kill", "Config.set, beside flags"), (True,)),
        "Flags.enabled, error": ["missing"],
    }


def store(size: int, chance: random.Random, plan: Tree, files: dict[str, str]) -> Tree:
    """In the format of docs/store-storage.md, as registering thousands of entries would take longer than the table."""

    def add(id: str, schema: Tree, values: list[Tree]) -> None:
        labels = {"name": id, "description": ""}
        files[f"store/{id}.yaml"] = as_yaml({"id": id, **labels, "value": values[-1]})
        files[f"store/.store/heads/{id}"] = f"{len(values):020}\n"
        files[f"store/.store/entries/{id}/schema-1.json"] = json.dumps(schema, separators=(",", ":"))
        for revision, value in enumerate(values, 1):
            change = {"revision": revision, "at": 0, "by": "bench", "action": "set" if revision > 1 else "register"}
            record = change | {"nonce": name(chance), "schema_revision": 1, **labels, "metadata": None, "value": value}
            files[f"store/.store/entries/{id}/{revision}.json"] = json.dumps(record)

    count = size // 10
    plan["schema"] = integers = {"type": "object", "additionalProperties": {"type": "integer"}}
    plan["wide"] = wide = {name(chance): chance.randrange(1000) for _ in range(count)}
    entries = {name(chance): {f"{word}_limit": chance.randrange(1000) for word in WORDS[:5]} for _ in range(count)}
    for id, value in entries.items():
        # No two components have the same schema.
        add(id, {"title": id, "properties": {key: {"type": "integer", "minimum": 0} for key in value}}, [value])
    add("wide", integers, [wide])
    add("wide-edited", integers, [wide])
    add("edited", integers, [{"level": 0}, {"level": 1}])
    add("long", integers, [{"level": level} for level in range(count)])
    files["store/.store/format"] = "1\n"
    plan["entry"] = chosen = chance.choices(list(entries), k=ARGUMENTS)
    changes = ("register", "set", "set, wide", "set_if", "rollback", "register and delete", "subscribe")
    return {
        **{f"Store.{call}": [True] for call in (*changes, "subscribe, set to callback")},
        **dict.fromkeys(("Store.get", "Store.entry"), tuple(entries[id] for id in chosen)),
        "Store.open": ["store"],
        "Store.get, wide": [wide],
        "Store.schema": chosen,
        "Store.list": [count + 4],
        "Store.history": [count],
        "Store.source": [{chosen[0]: entries[chosen[0]]}],
    }


def settings(size: int, chance: random.Random, plan: Tree, files: dict[str, str]) -> Tree:
    values = {f"{name(chance)}_limit": chance.randrange(1000) for _ in range(size // 10)}
    texts = {key: str(value) for key, value in values.items()}
    dial = {"type": "object", "properties": {"level": {"type": "integer", "default": 0}}}
    fields = {key: {"type": "integer", "minimum": 0} for key in values} | {"dial": dial}
    files["fields.schema.json"] = json.dumps({"type": "object", "properties": fields, "required": list(values)})
    files["fields.env"] = "".join(f"{key.upper()}={value}\n" for key, value in values.items())
    files["variables.yaml"] = as_yaml({key: f"${{{key.upper()}}}" for key in values})
    files["references.yaml"] = as_yaml({"own": values, "copies": {key: f"${{ref:own.{key}}}" for key in values}})
    rule = {"when": {"team": list(values)}, "serve": "dark"}
    theme = {"variants": {"dark": "dark", "light": "light"}, "default": "light", "rules": [rule]}
    files["rules.yaml"] = as_yaml({"upload": "10MiB", "flags": {"theme": theme}})
    plan["team"] = teams = [chance.choice([name(chance), team]) for team in chance.choices(list(values), k=ARGUMENTS)]
    return {
        **dict.fromkeys(("JsonSchema.new", "Config.reload, with a .env file", "Config.set, with a schema"), (True,)),
        "Config.load, with a schema": [texts | {"dial": {"level": 0}}],
        "Config.load, with a .env file": [texts],
        "Config.load, with references": [values],
        "Reader.get_bytes": [10 * 2**20],
        "Flags.value": ["dark" if team in values else "light" for team in teams],
    }


def name(chance: random.Random) -> str:
    return f"{chance.choice('abcdef')}{chance.getrandbits(44):011x}"


def uneven(count: int, chance: random.Random) -> Tree:
    """A leaf's key ends in its kind. Some branches take nearly all that is left, and so go deep."""
    tree: Tree = {}
    if count < 14:
        kinds = list(scalars(chance).items())
        return {f"{chance.choice(WORDS)}{at}_{kind}": value for at, (kind, value) in enumerate((kinds * 3)[:count])}
    while count:
        share = min(count, max(6, round(count * 0.8 * chance.random() ** 2)))
        tree[f"{chance.choice(WORDS)}{chance.choice('__-.')}{len(tree)}"] = uneven(share, chance)
        count -= share
    return tree


def scalars(chance: random.Random) -> Tree:
    text = " ".join(chance.choices((*WORDS, "${SITE}", '"quoted"'), k=chance.choice((1, 2, 5, 30))))
    return {
        "int": chance.randrange(-(10**9), 10**9),
        "number": chance.randrange(10**6) / 8 + 0.0625,
        "bool": chance.random() < 0.5,
        "string": text,
        "duration": f"{chance.randrange(1, 5000)}ms",
        "list": [chance.randrange(100) for _ in range(3)],
    }


def leaves(tree: Tree, path: Path) -> Iterator[tuple[Path, Any]]:
    for key, value in tree.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]


def spelled(path: Path) -> str:
    return ".".join(key.replace(".", "\\.") for key in path)


def as_toml(tree: Tree, table: str = "") -> str:
    """Each map is a table. Every other value here is written alike in JSON and TOML."""
    text, tables = "", ""
    for key, value in tree.items():
        quoted = json.dumps(key, ensure_ascii=False)
        if isinstance(value, dict):
            tables += f"[{table}{quoted}]\n" + as_toml(value, f"{table}{quoted}.")
        else:
            text += f"{quoted} = {json.dumps(value, ensure_ascii=False)}\n"
    return text + tables


def as_yaml(tree: Tree, indent: str = "") -> str:
    """Block maps, block lists if they are long, and otherwise JSON."""
    lines = []
    for key, value in tree.items():
        if isinstance(value, dict):
            lines.append(f"{indent}{key}:\n{as_yaml(value, indent + '  ')}")
        elif isinstance(value, list) and len(value) > 3:
            lines += [f"{indent}{key}:\n", *(f"{indent}- {json.dumps(item)}\n" for item in value)]
        else:
            lines.append(f"{indent}{key}: {json.dumps(value, ensure_ascii=False)}\n")
    return "".join(lines)
