"""The configurations that are measured, and the answer that each work must give on them."""

import json
import random
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

# Lowest priority first. Node's `config` finds its layers by these names.
LAYERS = ("default.yaml", "production.yaml", "local.yaml")
VARIABLES = {"BENCH_DOMAIN": "internal.example.com"}
REFERENCE = re.compile(r"\$\{([\w.]+)(?::-([^}]*))?\}")
LEAVES_PER_SERVICE = 20
FLAG, PERCENTAGE = "new_checkout", 30

Tree = dict[str, Any]


@dataclass(frozen=True)
class Input:
    """Layers as text, and by work the expected answer. Without one, the libraries must agree with each other."""

    layers: tuple[str, ...]
    # An integer that a new process reads.
    probe: str
    answers: dict[str, Any] = field(default_factory=dict)
    # Further files for the workers' folder.
    files: dict[str, str] = field(default_factory=dict)
    # Variables for the workers: those that the layers refer to, or a server's address.
    environment: dict[str, str] = field(default_factory=dict)

    def write(self, folder: Path, *, substituted: bool) -> list[str]:
        """Fills `folder`, and gives the names of the layers."""
        texts = [substitute(text, self.environment) if substituted else text for text in self.layers]
        layers = dict(zip(LAYERS, texts, strict=False))
        for name, text in (layers | self.files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        return list(layers)


def substitute(text: str, variables: dict[str, str]) -> str:
    return REFERENCE.sub(lambda match: variables.get(match[1]) or match[2], text)


def services(leaves: int) -> Input:
    """A base with `leaves` scalars, a layer that overrides one in twenty, and a tiny layer on top."""
    names = [f"service_{number}" for number in range(leaves // LEAVES_PER_SERVICE - 1)]
    base: Tree = {
        "database": {
            "host": "db.${BENCH_DOMAIN}",
            "port": 5432,
            "name": "orders",
            "user": "${BENCH_USER:-app}",
            "region": "eu-west-1",
            "pool_size": 5,
            "max_overflow": 10,
            "retries": 3,
            "timeout": 2.5,
            "tls": False,
        },
        "server": {
            "http": {"host": "localhost", "port": 8080, "limits": {"body_bytes": 1048576, "connections": 512}},
            "origins": ["https://example.com", "https://www.example.com"],
            "log_level": "info",
            "drain": "30s",
            "banner": "Orders\nAuthorised use only\n",
            "workers": 4,
        },
        "services": {name: service(number) for number, name in enumerate(names)},
    }
    production: Tree = {
        "database": {"pool_size": 100, "tls": True},
        "services": {name: {"replicas": 12, "retry": {"attempts": 5}} for name in names[::2]},
    }
    # The workers change the last value of the last layer in place.
    local: Tree = {"server": {"log_level": "debug", "workers": 1000000}}
    tree = resolved(merged(merged(base, production), local))
    constants = 5432 + 100 + 8080 + 512
    answers = {
        **dict.fromkeys(("start", "get", "view"), 100),
        "load": tree,
        "section": tree["database"],
        **dict.fromkeys(("read", "read-watched", "read-parallel"), constants),
        **dict.fromkeys(("reload", "notify"), True),
    }
    return Input(tuple(map(as_yaml, (base, production, local))), "database.pool_size", answers, environment=VARIABLES)


def service(number: int) -> Tree:
    return {
        "url": f"https://service-{number}.${{BENCH_DOMAIN}}/v1",
        "owner": f"team-{number % 17}",
        "enabled": number % 3 != 0,
        "replicas": 1 + number % 7,
        "weight": number % 10 + 0.5,
        "description": f"Handles the requests of partition {number}.\nRestart it after a change of schema.\n",
        "zones": ["eu-west-1a", "eu-west-1b", "eu-west-1c"],
        "retry": {"attempts": 3, "backoff": "250ms", "jitter": True},
        "limits": {"cpu": "500m", "memory_mb": 256 + number, "requests": 1000 + number},
        "routes": [{"path": f"/api/{number}/items", "port": 9000}, {"path": f"/api/{number}/health", "port": 9001}],
        "tier": "standard",
    }


def with_schema(given: Input) -> Input:
    """As in CI: `schema.json` lists every key, and no variable is set."""

    def describe(value: Any) -> Tree:
        if isinstance(value, dict):
            properties = {key: describe(child) for key, child in value.items()}
            return {"type": "object", "properties": properties, "required": list(value)}
        if isinstance(value, list):
            return {"type": "array", "items": describe(value[0])}
        return {"type": {bool: "boolean", int: "integer", float: "number", str: "string"}[type(value)]}

    return replace(given, files={"schema.json": json.dumps(describe(given.answers["load"]))}, environment={})


def variables(count: int) -> Input:
    """The same values as a layer and as a `.env` file. The probe is a variable's name."""
    values = {f"setting_{number}": f"value-{number}" for number in range(count - 1)} | {"pool_size": 100}
    lines = "".join(f"DATABASE_{key.upper()}={value}\n" for key, value in values.items())
    # dotenvx calls its servers only for Armor, and with these it reads no login of the user's.
    offline = {"DOTENVX_NO_ARMOR": "true", "DOTENVX_CONFIG": "."}
    return Input((as_yaml({"database": values}),), "DATABASE_POOL_SIZE", {"exec": 100}, {".env": lines}, offline)


def integers(leaves: int) -> Input:
    """Nothing but integers, so that one typed getter reads them all. `paths.txt` has their paths, shuffled."""
    tree: Tree = {}
    paths = []
    for number in range(leaves):
        keys = f"region_{number // 1000}", f"tenant_{number // 10}", f"quota_{number % 10}"
        tree.setdefault(keys[0], {}).setdefault(keys[1], {})[keys[2]] = number
        paths.append(".".join(keys))
    random.Random(0).shuffle(paths)
    answers = dict.fromkeys(("read-varied", "read-joined"), sum(range(leaves)))
    return Input((as_yaml(tree),), paths[0], answers, {"paths.txt": "\n".join(paths)})


def real(folder: Path, names: tuple[str, ...], probe: str) -> Input:
    layers = tuple((folder / name).read_text(encoding="utf-8") for name in names)
    # Those in comments too, which the earlier Python package substitutes.
    variables = {name: "example" for text in layers for name, _ in REFERENCE.findall(text)}
    return Input(layers, probe, environment=variables)


def string(*, secret: bool) -> Input:
    value = "orders-reader-0123456789"
    tree = {"database": {"user": "${secret:env:BENCH_LOGIN}" if secret else value}}
    return Input((as_yaml(tree),), "", {"read-string": value}, environment={"BENCH_LOGIN": value})


def vault_secrets() -> dict[str, dict[str, str]]:
    return {f"app{app}": {f"field{field}": f"value-{app}-{field}" for field in range(10)} for app in range(5)}


def vault_references() -> Input:
    fields = [(app, field, value) for app, secret in vault_secrets().items() for field, value in secret.items()]
    tree = {f"{app}_{field}": f"${{secret:vault:secret/{app}#{field}}}" for app, field, _ in fields}
    return Input((as_yaml(tree),), "", {"vault-load": {f"{app}_{field}": value for app, field, value in fields}})


def etcd_keys(count: int) -> dict[str, str]:
    """By dotted path."""
    return {f"region_{n // 1000}.tenant_{n // 10}.quota_{n % 10}": f"value-{n}" for n in range(count)}


def etcd(count: int) -> Input:
    keys = etcd_keys(count)
    return Input((), "", {"etcd-load": keys, "etcd-watch": True}, environment={"CHANGED": next(iter(keys))})


def rollout(customers: int) -> Input:
    """One flag in each library's own format. Each hashes in its own way, so only the share must agree."""
    share = {"rollout": str(PERCENTAGE), "stickiness": "userId", "groupId": FLAG}
    strategy = {"name": "flexibleRollout", "parameters": share, "constraints": []}
    weights = [{"variation": 1, "weight": PERCENTAGE * 1000}, {"variation": 0, "weight": (100 - PERCENTAGE) * 1000}]
    split = {"on": True, "variations": [False, True], "fallthrough": {"rollout": {"variations": weights}}}
    formats = {
        "unleash": {"version": 2, "features": [{"name": FLAG, "enabled": True, "strategies": [strategy]}]},
        "growthbook": {FLAG: {"defaultValue": False, "rules": [{"force": True, "coverage": PERCENTAGE / 100}]}},
        "launchdarkly": {"flags": {FLAG: {"key": FLAG, "version": 1, "salt": "bench", "offVariation": 0, **split}}},
    }
    files = {f"{name}.json": json.dumps(content) for name, content in formats.items()}
    files["customers.txt"] = "\n".join(f"customer-{number}" for number in range(customers))
    on = range(customers * (PERCENTAGE - 2) // 100, customers * (PERCENTAGE + 2) // 100)
    return Input((as_yaml({"flags": {FLAG: {"percentage": PERCENTAGE}}}),), "", {"enabled": on}, files)


def targeted(customers: int) -> Input:
    """One test of an attribute, and then an even split. One customer in ten fails the test."""
    share = {"rollout": "50", "stickiness": "userId", "groupId": FLAG}
    constraint = {"contextName": "plan", "operator": "IN", "values": ["pro"]}
    strategy = {"name": "flexibleRollout", "parameters": share, "constraints": [constraint]}
    halves = {"variations": [{"variation": 1, "weight": 50_000}, {"variation": 0, "weight": 50_000}]}
    rule = {"id": "pro", "clauses": [{"attribute": "plan", "op": "in", "values": ["pro"]}], "rollout": halves}
    launchdarkly = {"key": FLAG, "version": 1, "salt": "bench", "on": True, "variations": [False, True]}
    launchdarkly |= {"offVariation": 0, "fallthrough": {"variation": 0}, "rules": [rule]}
    growthbook = {"condition": {"plan": "pro"}, "force": True, "coverage": 0.5}
    logic = {"if": [{"==": [{"var": "plan"}, "pro"]}, {"fractional": [["on", 50], ["off", 50]]}, None]}
    flagd = {"state": "ENABLED", "variants": {"on": True, "off": False}, "defaultVariant": "off", "targeting": logic}
    formats = {
        "unleash": {"version": 2, "features": [{"name": FLAG, "enabled": True, "strategies": [strategy]}]},
        "growthbook": {FLAG: {"defaultValue": False, "rules": [growthbook]}},
        "launchdarkly": {"flags": {FLAG: launchdarkly}},
        "flagd": {"flags": {FLAG: flagd}},
    }
    files = {f"{name}.json": json.dumps(content) for name, content in formats.items()}
    files["customers.txt"] = "\n".join(f"customer-{number}" for number in range(customers))
    files["plans.txt"] = "\n".join("pro" if number % 10 else "free" for number in range(customers))
    ours = {"flags": {FLAG: {"rules": [{"when": {"plan": "pro"}, "split": {"on": 50, "off": 50}}]}}}
    return Input((json.dumps(ours),), "", {"targeted": range(customers * 43 // 100, customers * 47 // 100)}, files)


def listed(ids: int, customers: int) -> Input:
    """Ten of the customers are listed whatever `ids` is, so that both sizes give the same answers."""
    asking = [f"customer-{number}" for number in range(customers)]
    allow = [f"customer-{customers + number}" for number in range(ids - 10)] + asking[:10]
    on = 10 + sum(bucket(customer) < PERCENTAGE * 100 for customer in asking[10:])
    tree = {"flags": {FLAG: {"percentage": PERCENTAGE, "allow": allow}}}
    return Input((as_yaml(tree),), "", {"enabled": on}, {"customers.txt": "\n".join(asking)})


def bucket(customer: str, flag: str = FLAG) -> int:
    state = 0x811C9DC5
    for byte in f"{flag}\0{customer}".encode():
        state = (state ^ byte) * 0x01000193 % 2**32
    return state % 10_000


def flags(count: int) -> Input:
    tree = {"flags": {f"flag_{number}": {"percentage": number % 100} for number in range(count)}}
    return Input((as_yaml(tree),), "", {"snapshot": count})


def stored_value() -> Tree:
    return {"host": "db.internal.example.com", "port": 5432, "name": "orders", "pool_size": 5, "tls": True}


def store() -> Input:
    value = stored_value()
    answers = {"get": value, "get-parallel": value, "set": True, "subscribers": 1000}
    return Input((), "", answers)


def ofrep() -> Input:
    """Every customer passes the test of `targeted`'s flag, and meets its split."""
    return Input((), "", {"ofrep": sum(bucket(f"customer-{number}") < 5000 for number in range(1000))})


def merged(lower: Any, upper: Any) -> Any:
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: merged(lower.get(key), value) for key, value in upper.items()}


def resolved(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: resolved(child) for key, child in value.items()}
    return substitute(value, VARIABLES) if isinstance(value, str) else value


def as_yaml(tree: Tree, indent: str = "") -> str:
    text = []
    for key, value in tree.items():
        start = f"{indent}{key}:"
        if isinstance(value, dict):
            comment = f"{indent}# Settings of {key}.\n" if len(value) > 5 else ""
            text.append(f"{comment}{start}\n{as_yaml(value, indent + '  ')}")
        elif isinstance(value, list) and isinstance(value[0], dict):
            text.append(f"{start}\n")
            text.extend(f"{indent}  - {as_yaml(item, indent + '    ').lstrip()}" for item in value)
        elif isinstance(value, list):
            text.append(f"{start} [{', '.join(value)}]\n")
        elif isinstance(value, str) and "\n" in value:
            text.append(f"{start} |\n")
            text.extend(f"{indent}  {line}\n" for line in value.splitlines())
        else:
            text.append(f"{start} {str(value).lower() if isinstance(value, bool) else value}\n")
    return "".join(text)
