"""The public calls that bench/calls.py lists. Each prepares itself, and gives what `timed` makes of one step."""

import itertools
import json
import queue
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from works import Answer, Run

from dagstack import config as api
from dagstack.config import Config, ConfigError, Flags, Store
from dagstack.config.canonical_json import canonical_json_dumps
from dagstack.config.interpolation import interpolate
from dagstack.config.merge import deep_merge
from dagstack.config.paths import navigate, parse_path
from dagstack.config.secrets_mask import is_secret_field, mask_value

PLAN = json.loads(Path("plan.json").read_text())
TREE = json.loads(Path("app.json").read_text())
LAYERS = ["app.yaml", "app.local.yaml"]
LEVEL = "dial.level"
levels = itertools.count(1_000_000)
# What the call in hand has opened.
opened = ExitStack()


class Tenant(BaseModel):
    quota: int
    plan: str


class Dial(BaseModel):
    level: int


class OwnSource:
    id, interpolate = "own", False

    def load(self) -> Any:
        return TREE


class OwnSecrets:
    id = scheme = "file"

    def resolve(self, path: str, _: object) -> api.SecretValue:
        return api.SecretValue(value=path, source_id=self.id)

    def close(self) -> None:
        pass


def prepare(name: str) -> Run:
    opened.close()
    return CALLS[name]()


def timed(
    step: Callable[[Any], Any], arguments: Sequence[Any] = (None,), show: Callable[[Any], Any] = lambda result: result
) -> Run:
    """The steps go round the arguments. The answer is one more step with each."""

    def run(steps: int) -> Answer:
        deque(map(step, itertools.islice(itertools.cycle(arguments), steps)), maxlen=0)
        return lambda: [show(step(argument)) for argument in arguments]

    return run


def loaded(*more: str, **options: Any) -> Config:
    return opened.enter_context(Config.load_paths([*LAYERS, *more], **options))


def loading(load: Callable[[], Config], path: str = "") -> Run:
    def step(_: None) -> Config:
        with load() as config:
            return config

    return timed(step, show=lambda config: config.get(path))


def with_secrets(source: Any = None) -> Config:
    sources = [source or api.FileSecretSource("secrets")]
    return Config.load_paths(["secrets.yaml"], secret_sources=sources, eager_secrets=True)


def reason_of(call: Callable[[str], object], argument: str) -> object:
    try:
        return call(argument)
    except ConfigError as error:
        return error.reason


def with_schema() -> Callable[[], Config]:
    schema = api.JsonSchema.from_file("fields.schema.json")
    return lambda: Config.load_paths([], schema=schema, env_prefix="", env_file="fields.env")


def with_env_file() -> Config:
    return Config.load_paths(["variables.yaml"], env_file="fields.env")


def reload_unchanged(config: Config) -> Run:
    return timed(lambda _: config.reload() or config.version == 1)


def reload() -> Run:
    layer = Path("top.yaml")
    layer.write_text("{}")
    config = loaded(layer.name)

    def step(_: None) -> bool:
        layer.write_text(f"dial: {{level: {(level := next(levels))}}}")
        config.reload()
        return config.get_int(LEVEL) == level

    return timed(step)


def setting(config: Config, path: str = LEVEL) -> Run:
    def step(_: None) -> bool:
        config.set(path, level := next(levels))
        return config.get_int(path) == level

    return timed(step)


def set_among_overrides() -> Run:
    config = loaded()
    opened.enter_context(config.override(dict.fromkeys(PLAN["tenth"], -1)))
    return setting(config)


def set_among_subscribers() -> Run:
    config = loaded()
    for path in PLAN["tenth"]:
        config.on_change(path, print)
    return setting(config)


def set_beside_flags() -> Run:
    config = opened.enter_context(Config.load_paths(["flags.yaml"]))
    config.flags()
    return setting(config)


def unset_and_reset() -> Run:
    config = loaded()

    def step(_: None) -> bool:
        config.unset(LEVEL)
        was_hidden = not config.has(LEVEL)
        config.reset(LEVEL)
        return was_hidden and config.has(LEVEL)

    return timed(step)


def override() -> Run:
    config = loaded()

    def step(_: None) -> bool:
        with config.override({LEVEL: 1}):
            return config.get_int(LEVEL) == 1

    return timed(step)


def subscribing(subscribe: Callable[[], Any]) -> Run:
    def step(_: None) -> bool:
        subscription = subscribe()
        is_active = subscription.active
        subscription.unsubscribe()
        return is_active

    return timed(step)


def hearing(subscribe: Callable[[Callable[[int], None]], object], change: Callable[[int], object]) -> Run:
    heard: queue.SimpleQueue[int] = queue.SimpleQueue()
    subscribe(heard.put)

    def step(_: None) -> bool:
        change(level := next(levels))
        return heard.get() == level

    return timed(step)


def leaf_callback() -> Run:
    config = loaded()
    return hearing(
        lambda tell: config.on_change(LEVEL, lambda event: tell(event.new_value)), partial(config.set, LEVEL)
    )


def section_callback() -> Run:
    config = loaded()
    return hearing(
        lambda tell: config.on_section_change("dial", Dial, lambda _, new: tell(new.level)), partial(config.set, LEVEL)
    )


def refresh_secrets() -> Run:
    config = opened.enter_context(with_secrets())
    return timed(lambda _: config.refresh_secrets(), show=lambda _: config.get("logins"))


def first_flags(_: None) -> Flags:
    with Config.load_paths(["flags.yaml"], watch=False) as config:
        return config.flags()


def flags() -> Flags:
    return opened.enter_context(Config.load_paths(["flags.yaml"])).flags()


def asking(ask: Callable[[str, str], Any], **show: Any) -> Run:
    return timed(lambda pair: ask(*pair), PLAN["flag"], **show)


def changing_flag(change: Callable[[Flags, str, bool], object]) -> Run:
    section, key, turns = flags(), PLAN["flag"][0][0], itertools.cycle((False, True))
    section.set(key, default=True)

    def step(_: None) -> bool:
        change(section, key, is_on := next(turns))
        return section.enabled(key) == is_on

    return timed(step)


def store() -> Store:
    return opened.enter_context(Store.open("store"))


def open_store(_: None) -> str:
    with Store.open("store") as handle:
        return handle.location


def writing(id: str, write: Callable[[Store, int], int]) -> Run:
    """`write` takes the entry's revision, and must give the next."""
    handle = store()
    revision = handle.schema(id).revision

    def step(_: None) -> bool:
        nonlocal revision
        revision, before = write(handle, revision), revision
        return revision == before + 1

    return timed(step)


def rollback() -> Run:
    handle = store()
    for _ in range(2):
        handle.set("edited", {"level": next(levels)})
    return writing("edited", lambda handle, revision: handle.rollback("edited", revision - 1))


def register() -> Run:
    again = partial(store().register, "edited", PLAN["schema"], "edited")
    revision = again()
    return timed(lambda _: again() == revision)


def register_and_delete() -> Run:
    handle = store()
    return timed(lambda _: handle.register("brief", PLAN["schema"], "brief", seed={}) + 1 == handle.delete("brief"))


def store_subscribe() -> Run:
    handle = store()
    return timed(lambda _: handle.subscribe(print, "edited").unsubscribe() is None)


def store_callback() -> Run:
    handle = store()
    return hearing(
        lambda tell: handle.subscribe(lambda event: tell(event.new_value["level"]), "edited"),
        lambda level: handle.set("edited", {"level": level}),
    )


def store_source() -> Run:
    handle = store()
    return loading(lambda: Config.load_from([handle.source(PLAN["entry"][:1])]))


def old_reader(record: int) -> None:
    if record == 0:
        raise ValueError("unreadable")


def dumped(tenants: dict[str, Tenant]) -> object:
    return {key: tenant.model_dump() for key, tenant in tenants.items()}


def on(subject: Any, step: Callable[[Any, Any], Any], *rest: Any, **show: Any) -> Run:
    return timed(partial(step, subject), *rest, **show)


value_of = attrgetter("value")
version_of = attrgetter("version")

CALLS: dict[str, Callable[[], Run]] = {
    "Config.load": lambda: loading(lambda: Config.load("app.yaml")),
    "Config.load, loose keys": lambda: loading(lambda: Config.load("app.yaml", loose_keys=True)),
    "Config.load_paths": lambda: loading(lambda: Config.load_paths(LAYERS)),
    "DirectorySource": lambda: loading(lambda: Config.load_from([api.DirectorySource(LAYERS, dirs=["."])])),
    "JsonFileSource": lambda: loading(lambda: Config.load_from([api.JsonFileSource("app.json")])),
    "TomlFileSource": lambda: loading(lambda: Config.load_from([api.TomlFileSource("app.toml")])),
    "EnvSource": lambda: loading(lambda: Config.load_from([api.EnvSource("APP_")], env=PLAN["variables"])),
    "InMemorySource": lambda: loading(lambda: Config.load_from([api.InMemorySource(TREE)])),
    "ConfigSource": lambda: loading(lambda: Config.load_from([OwnSource()])),
    "Config.load, with a schema": lambda: loading(with_schema()),
    "Config.load, with a .env file": lambda: loading(with_env_file),
    "Config.load, with references": lambda: loading(lambda: Config.load_paths(["references.yaml"]), "copies"),
    "JsonSchema.new": lambda: timed(api.JsonSchema, [json.loads(Path("fields.schema.json").read_text())], bool),
    "Config.reload, unchanged": lambda: reload_unchanged(loaded()),
    "Config.reload, with a .env file": lambda: reload_unchanged(opened.enter_context(with_env_file())),
    "Config.reload": reload,
    "Config.status": lambda: on(loaded(), lambda config, _: config.status(), show=len),
    "Config.fingerprint": lambda: on(loaded(), lambda config, _: config.fingerprint, show=len),
    "Config.metrics": lambda: on(loaded(), lambda config, _: config.metrics(), show=lambda text: "healthy" in text),
    "Reader.has": lambda: timed(loaded().has, PLAN["int"]),
    "Reader.get": lambda: timed(loaded().get, PLAN["int"]),
    "Reader.get, everything": lambda: timed(loaded().get, [""]),
    "Reader.get_string": lambda: timed(loaded().get_string, PLAN["string"]),
    "Reader.get_int": lambda: timed(loaded().get_int, PLAN["int"]),
    "Reader.get_int, default": lambda: on(loaded(), lambda config, path: config.get_int(path, -1), PLAN["absent"]),
    "Reader.get_int, error": lambda: on(loaded().get_int, reason_of, PLAN["absent"]),
    "Reader.get_int, loose": lambda: timed(loaded(loose_keys=True).get_int, PLAN["loose"]),
    "Reader.get_number": lambda: timed(loaded().get_number, PLAN["number"]),
    "Reader.get_bool": lambda: timed(loaded().get_bool, PLAN["bool"]),
    "Reader.get_duration": lambda: timed(
        loaded().get_duration, PLAN["duration"], lambda duration: duration // timedelta(milliseconds=1)
    ),
    "Reader.get_bytes": lambda: timed(loaded("rules.yaml").get_bytes, ["upload"]),
    "Reader.get_list": lambda: timed(loaded().get_list, PLAN["list"]),
    "Reader.get_list, long": lambda: timed(loaded().get_list, ["hosts"]),
    "Reader.get_section": lambda: on(
        loaded(), lambda config, path: config.get_section(path, Tenant), PLAN["tenant"], Tenant.model_dump
    ),
    "Reader.get_section, wide": lambda: on(
        loaded(), lambda config, schema: config.get_section("tenants", schema), [dict[str, Tenant]], dumped
    ),
    "Reader.scope": lambda: timed(loaded().scope, PLAN["tenant"], lambda scope: scope.get_int("quota")),
    "Reader.view": lambda: timed(Config.view, [loaded()], version_of),
    "Reader.version": lambda: timed(version_of, [loaded()]),
    "Reader.source_ids": lambda: timed(Config.source_ids, [loaded()], len),
    "Reader.explain": lambda: timed(loaded().explain, PLAN["int"], value_of),
    "Reader.snapshot": lambda: timed(Config.snapshot, [loaded()]),
    "Config.set": lambda: setting(loaded()),
    "Config.set, in the wide map": lambda: setting(loaded(), PLAN["tenth"][0]),
    "Config.set, among overrides": set_among_overrides,
    "Config.set, among subscribers": set_among_subscribers,
    "Config.set, among secrets": lambda: setting(opened.enter_context(with_secrets())),
    "Config.set, beside flags": set_beside_flags,
    "Config.set, with a schema": lambda: setting(opened.enter_context(with_schema()())),
    "Config.unset and reset": unset_and_reset,
    "Config.override": override,
    "Config.on_change": lambda: subscribing(partial(loaded().on_change, LEVEL, print)),
    "Config.on_change, set to callback": leaf_callback,
    "Config.on_section_change": lambda: subscribing(partial(loaded().on_section_change, "dial", Dial, print)),
    "Config.on_section_change, set to callback": section_callback,
    "FileSecretSource": lambda: loading(with_secrets, "logins"),
    "SecretSource": lambda: loading(lambda: with_secrets(OwnSecrets()), "logins"),
    "Reader.get_string, secret": lambda: timed(opened.enter_context(with_secrets()).get_string, PLAN["secret"]),
    "Config.refresh_secrets": refresh_secrets,
    "Config.flags, with the load": lambda: timed(first_flags, show=lambda section: len(section.list())),
    "Config.flags": lambda: timed(Config.flags, [loaded("flags.yaml")], version_of),
    "Flags.enabled": lambda: asking(flags().enabled),
    "Flags.enabled, error": lambda: on(flags().enabled, reason_of, ["no_such_flag_at_all"]),
    "Flags.evaluate": lambda: asking(flags().evaluate, show=value_of),
    "Flags.value": lambda: on(
        loaded("rules.yaml").flags(), lambda section, team: section.value("theme", "", {"team": team}), PLAN["team"]
    ),
    "Flags.snapshot": lambda: timed(Flags.snapshot, [flags()], version_of),
    "FlagSnapshot.enabled": lambda: asking(flags().snapshot().enabled),
    "FlagSnapshot.evaluate": lambda: asking(flags().snapshot().evaluate, show=value_of),
    "Flags.list": lambda: timed(Flags.list, [flags()], len),
    "Flags.set": lambda: changing_flag(lambda section, key, is_on: section.set(key, default=is_on)),
    "Flags.kill": lambda: changing_flag(lambda section, key, is_on: section.kill(key, not is_on)),
    "Store.open": lambda: timed(open_store),
    "Store.get": lambda: timed(store().get, PLAN["entry"]),
    "Store.get, wide": lambda: timed(store().get, ["wide"]),
    "Store.entry": lambda: timed(store().entry, PLAN["entry"], value_of),
    "Store.schema": lambda: timed(store().schema, PLAN["entry"], attrgetter("name")),
    "Store.list": lambda: timed(Store.list, [store()], len),
    "Store.history": lambda: timed(store().history, ["long"], len),
    "Store.source": store_source,
    "Store.subscribe": store_subscribe,
    "Store.subscribe, set to callback": store_callback,
    "Store.set": lambda: writing("edited", lambda handle, _: handle.set("edited", {"level": next(levels)})),
    "Store.set, wide": lambda: writing(
        "wide-edited", lambda handle, _: handle.set("wide-edited", PLAN["wide"] | {"level": next(levels)})
    ),
    "Store.set_if": lambda: writing("edited", lambda handle, at: handle.set("edited", {"level": next(levels)}, at)),
    "Store.rollback": rollback,
    "Store.register": register,
    "Store.register and delete": register_and_delete,
    "canonical_json": lambda: timed(canonical_json_dumps, [TREE], json.loads),
    "mask_value": lambda: on("settings", mask_value, [TREE]),
    "is_secret_field": lambda: timed(is_secret_field, [key for key, _ in PLAN["flag"]]),
    "deep_merge": lambda: on(TREE, deep_merge, [{"tenants": TREE["tenants"]}]),
    "interpolate": lambda: on(PLAN["text"], interpolate, [{"SITE": "north"}]),
    "navigate": lambda: on(TREE, navigate, PLAN["int"]),
    "parse_path": lambda: timed(parse_path, PLAN["int"], len),
    "check_rollback": lambda: timed(
        lambda records: sum(1 for _ in api.check_rollback(records, old_reader)), [PLAN["records"]]
    ),
}
