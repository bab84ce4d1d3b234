import gc
import weakref
from collections import UserDict
from datetime import UTC, date, datetime

import pytest
from openfeature import api
from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent
from openfeature.provider import ProviderStatus

from dagstack.config import Config, ConfigError, FlagReason
from dagstack.config.openfeature import DagstackProvider

TEXT = """
flags:
  layout:
    variants: {classic: classic, wizard: wizard}
    default: classic
    rules: [{when: {plan: pro}, serve: wizard}]
  rows: {variants: {few: 10, half: 0.5}, default: few, rules: [{when: {plan: pro}, serve: half}]}
  limits: {variants: {small: {tags: [a]}}, default: small}
  typed:
    rules:
      - {when: {since: {after: 2025-01-01}}, serve: true}
      - {when: {roles: admin}, serve: true}
      - {when: {user.plan: pro}, serve: true}
      - {when: {id: 9007199254740993}, serve: true}
  paused: {state: DISABLED, variants: {a: a}, defaultVariant: a, metadata: {team: web}}
  broken: {state: ENABLED, variants: {a: a}, targeting: {var: plan}}
"""


def test_attributes_may_be_of_pythons_own_types(load):
    flags = load(TEXT).flags()
    user = {"plan": "pro", "session": object(), 7: "seven"}
    user["self"] = user["twin"] = user
    matching = [{"since": datetime(2025, 6, 1, tzinfo=UTC)}, {"since": date(2025, 6, 1)}, {"roles": {"dev", "admin"}}]
    for attributes in [*matching, {"user": user}, {"id": 2**53 + 1}]:
        assert flags.enabled("typed", "c", attributes)
    for attributes in [{"since": datetime(2025, 6, 1)}, {"roles": object()}, {"roles": "\ud800"}, {"id": 2**53}]:
        assert not flags.enabled("typed", "c", attributes)
    with pytest.raises(TypeError, match="mapping"):
        flags.enabled("typed", "c", ["admin"])


def test_only_the_attributes_that_a_flag_reads_are_asked_for(load):
    asked = []

    class Recording(UserDict):
        def __getitem__(self, name):
            asked.append(name)
            return super().__getitem__(name)

    assert load(TEXT).flags().value("layout", attributes=Recording(plan="pro", other=1)) == "wizard"
    assert asked == ["plan"]


def test_a_value_is_the_callers_own_and_is_not_printed(load):
    flags = load(TEXT).flags()
    flags.value("limits")["tags"].clear()
    assert flags.value("limits") == {"tags": ["a"]}
    assert "tags" not in repr(flags.evaluate("limits"))
    default = object()
    answer = flags.evaluate("absent", default=default)
    assert (answer.value, answer.reason) == (default, FlagReason.UNKNOWN_FLAG)
    assert flags.value("absent", default=None) is None


def test_set_takes_what_list_gives(load):
    flags = load(TEXT).flags()
    before = flags.list()
    for key, definition in before.items():
        flags.set(key, **definition)
    assert flags.list() == before


def test_a_hook_is_a_plain_function_whose_error_reaches_the_caller(load):
    flags = load(TEXT).flags()

    async def awaited(evaluation): ...

    with pytest.raises(TypeError, match="plain function"):
        flags.with_hook(awaited)
    with pytest.raises(ZeroDivisionError):
        flags.with_hook(lambda _: 1 / 0).value("layout")


def test_a_hook_that_holds_its_flags_is_collected(load):
    class Recorder:
        def __call__(self, evaluation): ...

    recorder = Recorder()
    recorder.flags = load(TEXT).flags().with_hook(recorder)
    dropped = weakref.ref(recorder)
    del recorder
    gc.collect()
    assert dropped() is None


@pytest.fixture
def provide():
    def provide(config):
        api.set_provider_and_wait(DagstackProvider(config))
        return api.get_client()

    yield provide
    api.shutdown()


@pytest.mark.parametrize(
    ("kind", "key", "default", "expected"),
    [
        ("string", "layout", "x", ("wizard", "wizard", "TARGETING_MATCH", None)),
        ("float", "rows", 1.0, (0.5, "half", "TARGETING_MATCH", None)),
        ("integer", "rows", 1, (1, None, "ERROR", "TYPE_MISMATCH")),
        ("object", "limits", {}, ({"tags": ["a"]}, "small", "DEFAULT", None)),
        ("boolean", "typed", False, (True, "on", "TARGETING_MATCH", None)),
        ("boolean", "layout", True, (True, None, "ERROR", "TYPE_MISMATCH")),
        ("string", "paused", "x", ("x", None, "DISABLED", None)),
        ("string", "broken", "x", ("x", None, "ERROR", "GENERAL")),
    ],
)
def test_the_provider_passes_attributes_and_gives_each_type(load, provide, kind, key, default, expected):
    context = EvaluationContext("c", {"plan": "pro", "since": datetime.now(UTC)})
    details = getattr(provide(load(TEXT)), f"get_{kind}_details")(key, default, context)
    assert (details.value, details.variant, details.reason, details.error_code) == expected


def test_the_provider_is_stale_while_a_source_is_unhealthy(write, provide, heard, eventually):
    config = Config.load(write(TEXT), watch=False)
    client = provide(config)
    client.add_handler(ProviderEvent.PROVIDER_STALE, heard)
    write("flags: [")
    with pytest.raises(ConfigError):
        config.reload()
    assert "parse_error" in heard.next().message
    eventually(lambda: client.get_provider_status() == ProviderStatus.STALE)
    assert client.get_string_details("paused", "x").flag_metadata == {"reason": "disabled", "version": 1, "team": "web"}
    write(TEXT)
    config.reload()
    eventually(lambda: client.get_provider_status() == ProviderStatus.READY)
