"""Every public call gives its result or its error on something that is closed, or is being closed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import pytest

from dagstack.config import Config, ConfigError, Store, StoreError

TEXT = "a: {n: 1, s: x, b: true, d: 2s, l: [1]}\nflags: {f: {default: true}}"


@dataclass
class Settings:
    a: dict
    b: int = 0
    c: int = 0


def reads(reader):
    return {
        "has": reader.has("a.n"),
        "get": reader.get("a.n") == 1,
        "get_string": reader.get_string("a.s") == "x",
        "get_int": reader.get_int("a.n") == 1,
        "get_number": reader.get_number("a.n") == 1.0,
        "get_bool": reader.get_bool("a.b"),
        "get_duration": reader.get_duration("a.d") == timedelta(seconds=2),
        "get_bytes": reader.get_bytes("a.n") == 1,
        "get_list": reader.get_list("a.l") == [1],
        "get_section": reader.get_section("a.l", list[int]) == [1],
        "scope": reader.scope("a").get("n") == 1,
        "view": reader.view().get("a.n") == 1,
        "version": reader.version >= 1,
        "explain": reader.explain("a.n").line == 1,
        "snapshot": reader.snapshot()["a"]["n"] == 1,
        "source_ids": reader.source_ids() == ["defaults", "yaml:app.yaml"],
    }


def evaluations(flags):
    return {
        "enabled": flags.enabled("f"),
        "evaluate": flags.evaluate("f", "c").value,
        "value": flags.value("f", "c", {}),
        "list": "f" in flags.list(),
        "version": flags.version >= 1,
    }


def config_changes(config):
    return {
        "reload": config.reload,
        "refresh_secrets": config.refresh_secrets,
        "set": lambda: config.set("b", 1),
        "unset": lambda: config.unset("b"),
        "reset": lambda: config.reset("b"),
        "override": lambda: config.override({"b": 2}),
        "on_change": lambda: config.on_change("", repr),
        "on_section_change": lambda: config.on_section_change("a.n", int, max),
    }


def store_calls(store):
    return {
        "register": lambda: store.register("other", {}, "Other", seed=1),
        "get": lambda: store.get("app"),
        "entry": lambda: store.entry("app"),
        "set": lambda: store.set("app", 2),
        "list": store.list,
        "schema": lambda: store.schema("app"),
        "delete": lambda: store.delete("spare"),
        "history": lambda: store.history("app"),
        "rollback": lambda: store.rollback("app", 1),
        "instances": lambda: store.instances("app"),
        "rollout": lambda: store.rollout("app"),
        "subscribe": lambda: store.subscribe(repr, "app"),
        "source": lambda: Config.load_from([store.source(["app"])]).close(),
    }


def rollout_steps(store):
    """On an open store these would fail for want of a rollout, so they are not raced."""
    steps = {
        name: getattr(store, name) for name in ("pause_rollout", "resume_rollout", "promote_rollout", "abort_rollout")
    }
    return {name: partial(step, "app") for name, step in steps.items()} | {
        "start_rollout": lambda: store.start_rollout("app", 3, percents=[100])
    }


def race(calls):
    """Make the calls at once. One that fails must say that its object is closed."""
    start = threading.Barrier(len(calls))

    def attempt(call):
        start.wait()
        try:
            call()
        except (ConfigError, StoreError) as error:
            assert "closed" in str(error)

    with ThreadPoolExecutor(len(calls)) as pool:
        list(pool.map(attempt, calls, timeout=60))


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@pytest.mark.parametrize("attempt", range(10))
def test_a_config_and_all_that_it_gave(load, attempt):
    config = load(TEXT, watch=True, schema=Settings)
    view, scope, flags = config.view(), config.scope(""), config.flags()
    snapshot, override, subscription = flags.snapshot(), config.override({"c": 1}), config.on_change("", repr)
    flag_changes = {"set": lambda: flags.set("g"), "kill": lambda: flags.kill("g")}
    flags.set("g")
    changes = [*config_changes(config).values(), *flag_changes.values()]

    def read_everything():
        for answers in (*map(reads, (config, view, scope)), *map(evaluations, (flags, snapshot, flags.snapshot()))):
            assert all(answers.values()), answers
        assert config.settings().a["n"] == view.settings().a["n"] == 1
        assert all(source.healthy for source in config.status())
        assert config.fingerprint and config.metrics()

    race([*changes, config.flags, read_everything, subscription.unsubscribe, config.close, config.close])
    for change in (*changes, override.restore):
        with pytest.raises(ConfigError, match=r"reload_rejected.*closed"):
            change()
    read_everything()
    subscription.unsubscribe()
    assert flags.with_hook(repr).enabled("f")
    assert config.flags(flags.path).enabled("f") and not any(source.watched for source in config.status())

    loads = {"load", "load_paths", "load_from"}
    others = {"settings", "flags", "status", "fingerprint", "metrics", "close"}
    assert public(config) - loads == {*reads(config), *config_changes(config), *others}
    assert public(flags) == {*evaluations(flags), *flag_changes, "snapshot", "with_hook", "path"}


@pytest.mark.parametrize("attempt", range(10))
def test_a_store_and_all_that_it_gave(attempt):
    store = Store.open("store")
    for id in ("app", "spare"):
        store.register(id, {}, "An entry", seed=1)
    calls, subscription = store_calls(store), store.subscribe(repr)
    health = {"report_unhealthy": lambda: store.report_unhealthy("slow"), "report_healthy": store.report_healthy}
    with Config.load_from([store.source(["app"])]) as layered:
        race([*calls.values(), *health.values(), layered.reload, subscription.unsubscribe, store.close, store.close])
        race(list(health.values()))
        for call in (*calls.values(), *rollout_steps(store).values(), layered.reload):
            with pytest.raises((StoreError, ConfigError), match="the store is closed"):
                call()
        assert layered.get("app") in (1, 2)
    subscription.unsubscribe()
    assert public(store) == {*calls, *health, *rollout_steps(store), "open", "location", "close"}


def test_a_store_goes_with_the_last_config_that_reads_it(is_released, eventually):
    store = Store.open("store")
    store.register("app", {}, "App", seed=1)
    config = Config.load_from([store.source(["app"])])
    del store
    Store.open("store").set("app", 2)
    eventually(lambda config=config: config.get("app") == 2)
    del config
    eventually(is_released)
