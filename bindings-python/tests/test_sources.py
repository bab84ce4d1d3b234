import copy
import datetime
import enum
import traceback
from collections import OrderedDict
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace
from unittest import mock

import pytest

from dagstack.config import Config, ConfigError, InMemorySource, JsonFileSource, YamlFileSource
from dagstack.config.merge import deep_merge
from dagstack.config.paths import navigate

ENV = {"A": "${B} $$", "B": "second"}


def custom(load):
    return SimpleNamespace(id="custom", interpolate=True, load=load)


@pytest.fixture
def file(write):
    return YamlFileSource(write("a: ${A}\nlist: ['$${B}']"), env=ENV)


@pytest.mark.parametrize(
    "rework",
    [
        lambda tree: tree,
        copy.deepcopy,
        lambda tree: {**tree},
        lambda tree: deep_merge({"a": 1}, tree),
        lambda tree: {"a": navigate(tree, "a"), "list": navigate(tree, "list")},
    ],
)
def test_a_users_source_does_not_substitute_a_files_values_again(file, rework):
    cached = file.load()
    config = Config.load_from([custom(lambda: rework(cached) | {"own": "${B}"})], env=ENV)
    assert config.get("") == {"a": "${B} $$", "list": ["${B}"], "own": "second"}
    assert type(config.get("a")) is str


def test_a_users_source_substitutes_a_file_that_was_not(file):
    file.interpolate = False
    assert Config.load_from([custom(file.load)], env=ENV).get("a") == "${B} $$"


def test_a_subclass_is_called_and_not_substituted_again(write):
    class Prefixed(YamlFileSource):
        def load(self):
            return {"a": "x" + super().load()["a"]}

    source = Prefixed(write("a: ${A}"), env=ENV)
    assert Config.load_from([source], env=ENV).get("a") == "x${B} $$"


def test_a_patched_load_and_a_changed_id_are_honoured(file):
    with mock.patch.object(YamlFileSource, "load", return_value={"a": 1}):
        assert Config.load_from([file]).get("") == {"a": 1}
    file.id = "main"
    assert Config.load_from([file]).explain("a").source_id == "main"


def test_sources_print_no_values():
    file = JsonFileSource("a.json", env={"A": "hunter2"})
    assert repr(file) == "JsonFileSource(id='json:a.json', interpolate=True)"
    assert repr(InMemorySource({"a": 1})) == "InMemorySource(id='in-memory', interpolate=False)"


def test_a_failing_source_keeps_its_traceback_but_not_its_secret():
    url = "postgres://app:hunter2@db/main"

    def connect():
        raise ConnectionError(f"cannot reach {url}")

    with pytest.raises(ConfigError) as raised:
        Config.load_from([custom(connect)])
    error = raised.value
    assert (error.reason, error.source_id) == ("source_unavailable", "custom")
    assert error.__context__ is error.__cause__ is None
    printed = "".join(traceback.format_exception(error))
    assert "in connect" in printed
    assert "cannot reach postgres" in printed
    assert "hunter2" not in printed


@pytest.mark.parametrize("error", [KeyboardInterrupt(), ConfigError(path="a", reason="missing", details="d")])
def test_interrupts_and_config_errors_pass_through(error):
    with pytest.raises(type(error)) as raised:
        Config.load_from([custom(mock.Mock(side_effect=error))])
    assert raised.value is error


def test_python_values_become_plain_ones():
    ordered = OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    tree = {
        404: enum.IntEnum("Level", "LOW").LOW,
        True: enum.StrEnum("Mode", "DEV").DEV,
        "day": datetime.date(2024, 1, 31),
        "home": PurePosixPath("/srv"),
        "big": 2**64,
        "ordered": MappingProxyType(ordered),
    }
    assert repr(Config(tree).get("")) == (
        "{'404': 1, 'true': 'dev', 'day': '2024-01-31', 'home': '/srv', "
        "'big': '18446744073709551616', 'ordered': {'b': 2, 'a': 1}}"
    )


@pytest.mark.parametrize("value", [object(), b"hunter2", {1}, "hunter2\ud800", {(1, 2): 3}])
def test_other_values_are_refused_with_their_place(value):
    with pytest.raises(ConfigError) as raised:
        Config.load_from([InMemorySource({"a": [0, value]}, source_id="mine")])
    assert (raised.value.path, raised.value.source_id) == ("a[1]", "mine")
    assert "hunter2" not in repr(raised.value)


def test_cycles_huge_graphs_and_clashing_keys_are_refused():
    cycle = {}
    cycle["a"] = [cycle]
    graph = [0]
    for _ in range(60):
        graph = [graph, graph]
    for tree in (cycle, {"a": graph}, {1: "a", "1": "b"}, [1], None):
        with pytest.raises(ConfigError, match="parse_error"):
            Config(tree)
