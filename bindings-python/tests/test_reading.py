import copy
import pickle
import weakref
from datetime import timedelta

import pytest

from dagstack.config import Config, ConfigError, ConfigErrorReason, Explanation, Reader


class Settings(Config):
    def __init__(self, port):
        super().__init__({"port": port})
        self.labels = ["a"]


def test_values_have_exact_python_types():
    config = Config({"i": 2**63 - 1, "f": 1.5, "b": True, "n": None, "s": "é\0😀", "l": (1,)})
    assert [type(value) for value in config.get("").values()] == [
        int, float, bool, type(None), str, list,
    ]  # fmt: skip
    assert config.get_int("i") == 2**63 - 1
    assert config.get_string("s") == "é\0😀"
    assert type(config.get_number("l[0]")) is float


@pytest.mark.parametrize("kind", ["", "_string", "_int", "_number", "_bool", "_duration", "_list"])
@pytest.mark.parametrize("default", [None, ..., []])
def test_default_is_returned_as_given(kind, default):
    getter = getattr(Config({}), f"get{kind}")
    assert getter("absent", default) is default
    assert getter(path="absent", default=default) is default
    with pytest.raises(ConfigError) as raised:
        getter("absent")
    assert raised.value.reason is ConfigErrorReason.MISSING


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("49h1.5s", timedelta(hours=49, seconds=1.5)),
        ("-25h250ms", -timedelta(hours=25, milliseconds=250)),
        ("1999ns", timedelta(microseconds=1)),
        ("2562047h", timedelta(hours=2562047)),
    ],
)
def test_durations_are_timedeltas(text, expected):
    assert Config({"wait": text}).get_duration("wait") == expected


def test_no_container_is_shared():
    tree = {"a": {"items": [1]}}
    config = Config(tree)
    explanation = config.explain("a")
    for holder in (tree["a"], config.get("a"), config.snapshot()["a"], explanation.value):
        holder["items"].append(2)
    config.get_list("a.items").append(2)
    assert config.get("a") == explanation.value == {"items": [1]}


def test_bad_paths_are_refused():
    config = Config({"a": 1})
    assert not config.has("\ud800")
    with pytest.raises(UnicodeEncodeError):
        config.get("\ud800")
    with pytest.raises(TypeError):
        config.get(1)


def test_a_reader_comes_from_a_config_only():
    scope = Config({"a": {"b": 1}}).scope("a")
    assert type(scope) is Reader
    assert copy.deepcopy(scope).get("b") == 1
    with pytest.raises(TypeError, match="no values"):
        Reader().get("a")


def test_explanations_compare_and_print(write):
    config = Config.load(write("password: hunter2"))
    explanation = config.explain("password")
    assert isinstance(explanation, Explanation)
    assert explanation == config.explain("password")
    assert repr(explanation) == (
        "Explanation(value='[MASKED]', source_id='yaml:app.yaml', line=1, column=11, variables=[], overridden=[])"
    )


def test_source_ids_of_a_plain_tree_are_as_given():
    assert Config({"a": 1}).source_ids() == []
    assert repr(Config({"a": 1}, source_ids=["x", "y"])) == "Config(source_ids=['x', 'y'])"


def test_a_pickle_is_a_fixed_copy_of_the_values(write):
    config = Config.load(write("password: ${P}\nn: [.inf, 1]"), env={"P": "${secret:env:Q} $$"})
    restored = pickle.loads(pickle.dumps(config))
    assert restored.get("") == {"password": "${secret:env:Q} $$", "n": [float("inf"), 1]}
    assert restored.source_ids() == ["yaml:app.yaml"]
    assert restored.explain("n").line is None


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_positions(write, duplicate):
    assert duplicate(Config.load(write("\na: 1"))).explain("a").line == 2


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_subclass_keeps_its_type_and_attributes(duplicate):
    original = Settings(80)
    clone = duplicate(original)
    assert (type(clone), clone.get_int("port"), clone.labels) == (Settings, 80, ["a"])
    assert clone.labels is not original.labels


def test_a_dropped_config_is_freed_at_once_and_its_scope_lives_on():
    config = Config({"a": {"b": 1}})
    scope, reference = config.scope("a"), weakref.ref(config)
    del config
    assert reference() is None
    assert scope.get("b") == 1
