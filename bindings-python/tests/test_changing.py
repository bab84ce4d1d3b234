import copy
import os
import pickle
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest
from pydantic import BaseModel

from dagstack.config import Config, ConfigError, DirectorySource, EnvSource, InMemorySource, YamlFileSource


class Pool(BaseModel):
    size: int = 1
    hosts: list[str] = []


def test_a_scope_follows_changes_and_a_view_does_not():
    config = Config({"db": {"size": 1}})
    view, scope = config.view(), config.scope("db")
    fixed = [view.scope("db"), scope.view(), view.view().scope("db")]
    assert all(reader.get_section("", Pool).size == 1 for reader in [scope, *fixed])
    config.set("db.size", 2)
    assert (config.version, config.get_section("db", Pool).size) == (2, 2)
    assert (scope.version, scope.get("size"), scope.get_section("", Pool).size) == (2, 2, 2)
    assert [(each.version, each.get("size"), each.get_section("", Pool).size) for each in fixed] == [(1, 1, 1)] * 3


def test_a_view_shows_a_new_origin_of_the_same_values(load):
    config = load("a: 1")
    assert config.view() is config.view()
    config.set("a", 1)
    assert (config.version, config.view().explain("a").source_id) == (1, "overlay")


def test_what_is_removed_is_gone_from_the_next_section(load, write):
    config = load("db: {size: 5, hosts: [a, b]}")
    assert config.get_section("db", Pool) == Pool(size=5, hosts=["a", "b"])
    write("db: {hosts: [a]}")
    config.reload()
    assert config.get_section("db", Pool) == Pool(hosts=["a"])


def test_a_rejected_reload_chains_its_cause(load):
    config = load("a: 1")
    os.remove("app.yaml")
    with pytest.raises(ConfigError, match="reload_rejected") as raised:
        config.reload()
    assert raised.value.__cause__.reason == "source_unavailable"
    assert isinstance(raised.value.__cause__.__cause__, FileNotFoundError)
    [status] = config.status()
    assert (status.healthy, status.watched, status.last_error.reason) == (False, False, "source_unavailable")
    assert status.accepted_at.tzinfo is not None
    assert config.get("a") == 1


def test_a_reload_sees_new_layers_variables_and_trees(load, write):
    env = {"A": "1"}
    config = load("a: ${A}", env=env)
    env["A"] = "2"
    write("b: 3", "app.local.yaml")
    config.reload()
    assert (config.get(""), config.source_ids()) == ({"a": "2", "b": 3}, ["yaml:app.yaml", "yaml:app.local.yaml"])

    tree = {"a": 1}
    config = Config.load_from([InMemorySource(tree)])
    tree["a"] = 2
    config.reload()
    assert config.get("a") == 2


def test_a_bad_variable_does_not_become_the_default_on_reload(load):
    env = {"A": "set"}
    config = load("a: ${A:-default}", env=env)
    env["A"] = 1
    with pytest.raises(TypeError, match="must be a str"):
        config.reload()
    assert config.get("a") == "set"


def test_overrides_nest_and_end_with_an_exception():
    config = Config({"a": 1, "b": 1})
    config.set("a", 2)
    with config.override({"a": 3, "b": 3}) as outer:
        assert config.version == 3
        with pytest.raises(KeyError), config.override({"a": 4}):
            assert config.get("") == {"a": 4, "b": 3}
            raise KeyError
        assert config.get("a") == 3
    assert config.get("") == {"a": 2, "b": 1}
    config.set("b", 5)
    outer.restore()
    assert config.get("b") == 5


@pytest.mark.parametrize(("value", "path"), [(b"", "a"), ({"b": b""}, "a.b"), ([b""], "a[0]")])
def test_a_value_that_cannot_be_set_is_named(value, path):
    with pytest.raises(ConfigError) as raised:
        Config({}).set("a", value)
    assert (raised.value.reason, raised.value.path) == ("type_mismatch", path)


def test_each_layer_wins_in_turn(write):
    write("common: {chanNamePrefix: {cluster: by-dev}}", "milvus.yaml")
    write("common: {chanNamePrefix: {cluster: bar}}", "user.yaml")
    env, key = {"CONF": "."}, "common.chanNamePrefix.cluster"
    config = Config.load_from([DirectorySource([Path("milvus.yaml"), "user.yaml"], "CONF"), EnvSource("APP_")], env=env)

    def winner():
        return config.get(key, None), config.explain(key).source_id

    assert winner() == ("bar", "yaml:./user.yaml")
    env["APP_COMMON_CHANNAMEPREFIX_CLUSTER"] = "foo"
    config.reload()
    assert winner() == ("foo", "env:APP_")
    config.set(key, "baz")
    assert winner() == ("baz", "overlay")
    config.unset(key)
    assert (winner(), config.explain(key).absent) == ((None, "overlay"), True)
    config.reset(key)
    assert winner() == ("foo", "env:APP_")


def test_an_env_source_reads_os_environ_or_its_own_and_prints_no_values():
    own = EnvSource("APP", env={"APP_A": "hunter2"})
    with mock.patch.dict(os.environ, {"APP_A": "process", "APP_\udcff": "x"}):
        found = [Config.load_from([InMemorySource({"a": 1}), each]).get("a") for each in (EnvSource("APP"), own)]
    assert found == ["process", "hunter2"]
    assert repr(own) == "EnvSource(id='env:APP', interpolate=False)"


@pytest.mark.parametrize("call", [Config.load, lambda path, **options: Config.load([path], **options)])
def test_options_reach_the_core(write, call):
    path = write("poolSize: 1\nraw: {camelCase: 1}")
    config = call(path, loose_keys=True, exact_keys=("raw",), frozen={"poolSize"})
    assert (config.has("pool_size"), config.has("raw.camel_case")) == (True, False)
    write("poolSize: 2\nraw: {}")
    config.reload()
    explanation = config.explain("poolSize")
    assert (explanation.value, explanation.pending.value) == (1, 2)
    assert "pending=Explanation(value=2" in repr(explanation)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Config.load_from([], frozen="hunter2"),
        lambda: Config.load_from([], frozen=[b"hunter2"]),
        lambda: Config.load_from([], watch="hunter2"),
        lambda: DirectorySource("hunter2"),
        lambda: EnvSource(["hunter2"]),
        lambda: Config({}).override(["hunter2"]),
        lambda: Config({}).on_change("", "hunter2"),
    ],
)
def test_wrong_arguments_are_type_errors_that_quote_nothing(call):
    with pytest.raises(TypeError) as raised:
        call()
    assert "hunter2" not in str(raised.value)


def test_a_copy_shares_changes_and_a_pickle_or_a_config_of_a_view_does_not(write):
    config = Config.load_from([YamlFileSource(write("a: 1"))])
    shared, apart = [copy.copy(config), Config(config)], [pickle.loads(pickle.dumps(config)), Config(config.view())]
    config.set("a", 2)
    assert [each.get("a") for each in shared + apart] == [2, 2, 1, 1]
    for each in apart:
        each.set("a", 3)
    assert config.get("a") == 2


def test_a_closed_config_reads_and_refuses_changes(load):
    with load("a: 1") as config:
        pass
    assert config.get("a") == 1
    for change in (config.reload, lambda: config.set("a", 2), lambda: config.on_change("", print)):
        with pytest.raises(ConfigError, match="closed"):
            change()


def test_no_view_mixes_versions_and_at_most_one_call_follows_unsubscribe(load, eventually):
    changes = 10_000
    config = load("a: 1\nb: {size: 1}")
    done, faults, values, ended = threading.Event(), [], [], []

    def read():
        while not done.is_set():
            view = config.view()
            if not view.version == view.get("a") == view.get_section("b", Pool).size:
                faults.append(view.version)

    def subscribe_briefly():
        while not done.is_set():
            calls = []
            with config.on_change("a", calls.append):
                done.wait(0.001)
            ended.append((calls, len(calls)))

    config.on_change("a", lambda event: values.append(event.new_value))
    threads = [threading.Thread(target=work) for work in (read, read, subscribe_briefly)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for number in range(2, changes + 2):
            config.override({"a": number, "b.size": number})
    finally:
        done.set()
        sys.setswitchinterval(interval)
    for thread in threads:
        thread.join()
    eventually(lambda: len(values) >= changes)
    assert (faults, values) == ([], list(range(2, changes + 2)))
    assert max(len(calls) - at_the_end for calls, at_the_end in ended) <= 1
