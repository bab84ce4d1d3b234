import copy
import gc
import itertools
import pickle
import types
from pathlib import Path

import pytest
from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent

from dagstack.config import Config, ConfigError, FlagReason, Flags, Violation, YamlFileSource, check_rollback
from dagstack.config.merge import deep_merge
from dagstack.config.openfeature import DagstackProvider

TEXT = """
flags:
  new.ui: {percentage: 100, allow: [vip], deny: [bot]}
  dead: {killed: true}
  plain: {default: true}
limits: {name: basic, rate: "5", share: 0.5, zones: [eu]}
"""


def test_enabled_is_a_native_method():
    assert isinstance(Flags.enabled, types.MethodDescriptorType)


def test_an_evaluation_is_a_value_with_an_enum_for_its_reason(load):
    flags = load(TEXT).flags()
    asked = [("dead", "a"), ("new.ui", "bot"), ("new.ui", "vip"), ("new.ui", None), ("plain", "a"), ("new.ui", "a")]
    assert all(flags.evaluate(*each).reason is reason for each, reason in zip(asked, FlagReason, strict=False))
    assert len({flags.evaluate("plain"), flags.snapshot().evaluate("plain", "")}) == 1
    assert repr(flags.evaluate("dead", "a")) == (
        "Evaluation(key='dead', customer_id='a', value=False, reason='kill_switch', version=1)"
    )
    with pytest.raises(TypeError):
        flags.enabled("plain", 7)


class Merging(YamlFileSource):
    def load(self):
        return deep_merge(copy.deepcopy(super().load()), {"extra": 1})


@pytest.mark.parametrize(
    "load_again",
    [
        lambda path: pickle.loads(pickle.dumps(Config.load(path))),
        lambda path: Config(Config.load(path).view()),
        lambda path: Config(YamlFileSource(path).load()),
        lambda path: Config.load_from([Merging(path)]),
    ],
    ids=["pickle", "view", "tree", "overridden load"],
)
def test_an_id_keeps_its_spelling_in_a_copy(tmp_path, load_again):
    path = tmp_path / "app.yaml"
    path.write_text("flags: {f: {percentage: 100, deny: [007, 0x1F, 1.50, 1e3, -5, 42]}}")
    config = load_again(path)
    assert set(config.flags().list()["f"]["deny"]) == {"007", "0x1F", "1.50", "1e3", "-5", "42"}
    assert [config.flags().enabled("f", id) for id in ("007", "7")] == [False, True]
    assert config.get("flags.f.deny") == [7, 31, 1.5, 1000, -5, 42]


def test_set_takes_what_list_gives_and_sets_of_ids(load):
    flags = load(TEXT).flags()
    flags.set("new.ui", **flags.list()["new.ui"] | {"deny": {"b", "a"}})
    assert [flags.list()["new.ui"][name] for name in ("percentage", "allow", "deny")] == [100, ["vip"], ["a", "b"]]
    for wrong in ({"allow": "vip"}, {"kiled": True}):
        with pytest.raises(ConfigError, match="validation_failed"):
            flags.set("new.ui", **wrong)


def test_flags_keep_their_config_open(write, is_released, eventually):
    flags = Config.load(write(TEXT)).flags()
    gc.collect()
    write("flags: {plain: {killed: true}}")
    eventually(lambda flags=flags: not flags.enabled("plain"))
    del flags
    eventually(is_released)


def test_the_rollback_check_streams():
    violations = check_rollback(itertools.count(), lambda record: 1 / (record % 2), id=lambda record: f"r{record}")
    assert list(itertools.islice(violations, 2)) == [Violation(n, "division by zero", f"r{n}") for n in (0, 2)]


def test_an_async_reader_does_not_pass_the_rollback_check():
    async def reader(record): ...

    with pytest.raises(TypeError, match="coroutine"):
        list(check_rollback([1], reader))


def test_the_payments_example(run_python):
    program = (Path(__file__).parents[2] / "examples" / "python" / "rollback.py").read_text()
    assert run_python(program).splitlines() == [
        f"{moment} the kill: record 1 (p-2): no 'amount_cents'" for moment in ("before", "after")
    ]


@pytest.fixture
def config(load):
    config = load(TEXT)
    api.set_provider_and_wait(DagstackProvider(config))
    yield config
    api.shutdown()


@pytest.mark.parametrize(
    ("kind", "key", "customer", "default", "expected"),
    [
        ("boolean", "dead", "a", True, (False, "DISABLED", None)),
        ("boolean", "new.ui", "vip", False, (True, "TARGETING_MATCH", None)),
        ("boolean", "new.ui", "a", False, (True, "SPLIT", None)),
        ("boolean", "plain", None, False, (True, "DEFAULT", None)),
        ("boolean", "absent", "a", True, (True, "ERROR", "FLAG_NOT_FOUND")),
        ("boolean", "plain", 7, False, (False, "ERROR", "INVALID_CONTEXT")),
        ("string", "plain", "a", "x", ("x", "ERROR", "TYPE_MISMATCH")),
        ("string", "limits.name", "a", "", ("basic", "STATIC", None)),
        ("integer", "limits.rate", "a", 0, (5, "STATIC", None)),
        ("float", "limits.share", "a", 0.0, (0.5, "STATIC", None)),
        ("object", "limits.zones", "a", [], (["eu"], "STATIC", None)),
        ("object", "limits.name", "a", {}, ({}, "ERROR", "TYPE_MISMATCH")),
        ("integer", "limits.name", "a", 1, (1, "ERROR", "TYPE_MISMATCH")),
        ("string", "absent", "a", "x", ("x", "ERROR", "FLAG_NOT_FOUND")),
        ("string", "a[", "a", "x", ("x", "ERROR", "PARSE_ERROR")),
    ],
)
def test_the_provider_answers_through_the_sdk(config, kind, key, customer, default, expected):
    details = getattr(api.get_client(), f"get_{kind}_details")(key, default, EvaluationContext(customer))
    assert (details.value, details.reason, details.error_code) == expected


def test_the_provider_reports_each_change_once_and_leaves_its_config_open(config, heard):
    api.get_client().add_handler(ProviderEvent.PROVIDER_CONFIGURATION_CHANGED, heard)
    config.flags().set("new.ui", percentage=1, description="few")
    assert heard.next().flags_changed == ["new.ui"]
    config.override({"limits.rate": 6, "flags.plain.default": False})
    assert sorted(heard.next().flags_changed) == ["limits.rate", "plain"]
    api.shutdown()
    config.set("limits.rate", 7)
    assert heard.empty()


def test_only_the_provider_needs_the_sdk(run_python):
    program = """
import sys, dagstack.config
from dagstack.config import *
print(Config({"flags": {"f": {"default": True}}}).flags().evaluate("f").reason, "openfeature" in sys.modules)
"""
    assert run_python(program) == "default_anonymous False\n"
