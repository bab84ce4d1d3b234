import pickle

import pytest

from dagstack.config import ConfigError
from dagstack.config.canonical_json import canonical_json_dumpb, canonical_json_dumps
from dagstack.config.interpolation import has_interpolation, interpolate
from dagstack.config.merge import deep_merge, deep_merge_all
from dagstack.config.paths import navigate, parse_path
from dagstack.config.secrets_mask import MASKED_PLACEHOLDER, is_secret_field, mask_value


def test_canonical_json():
    assert canonical_json_dumps({"b": (100.0, -0.0), "a": "é"}) == '{"a":"é","b":[100,0]}'
    assert canonical_json_dumpb("é") == '"é"'.encode()


@pytest.mark.parametrize("value", [float("nan"), [float("inf")], {1: 2}, {1}])
def test_canonical_json_failures_are_value_errors_too(value):
    with pytest.raises(ValueError) as raised:
        canonical_json_dumps(value)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), ConfigError)


def test_interpolation():
    assert interpolate("${A}-${B:-b}", {"A": "a"}) == "a-b"
    assert has_interpolation("${A}")
    assert not has_interpolation("a")
    with pytest.raises(ConfigError) as raised:
        interpolate("${A}", {}, path="p", source_id="s")
    error = raised.value
    assert (error.reason, error.path, error.source_id) == ("env_unresolved", "p", "s")


def test_merging_copies():
    base = {"a": {"x": [1]}, "b": 1}
    merged = deep_merge(base, {"a": {"y": 2}, "b": None})
    assert merged == {"a": {"x": [1], "y": 2}, "b": None}
    assert merged["a"]["x"] is not base["a"]["x"]
    assert deep_merge_all(iter([{"a": 1}, {"a": 2}, {"b": 3}])) == {"a": 2, "b": 3}
    assert deep_merge_all([]) == {}


def test_paths():
    assert parse_path(r"a\.b.c[0][*]") == ["a.b", "c", 0]
    assert navigate({"a": [{"b": 1}]}, "a[0].b") == 1
    with pytest.raises(ValueError, match="parse_error"):
        parse_path("a[")
    with pytest.raises(ConfigError, match="missing"):
        navigate({}, "a")


def test_navigate_copies_only_the_value():
    tree = {"a": [{"b": [1]}], "beside": object()}
    assert navigate(tree, "a[0].b") == [1]
    assert navigate(tree, "a[0].b") is not tree["a"][0]["b"]
    for path, reason in (("a[1]", "missing"), ("a.b", "type_mismatch"), ("a[0][*]", "type_mismatch")):
        with pytest.raises(ConfigError, match=reason) as raised:
            navigate({"a": tree["a"]}, path)
        assert raised.value.path == path


def test_masking():
    assert is_secret_field("clientSecret")
    assert mask_value("db", {"password": 1, "port": 2}) == {"password": "[MASKED]", "port": 2}


def test_masking_hides_what_it_cannot_inspect():
    opaque = object()
    assert mask_value("handler", opaque) is opaque
    assert mask_value("password", opaque) == MASKED_PLACEHOLDER
    assert mask_value("db", {"password": "hunter2", "handler": opaque}) == MASKED_PLACEHOLDER
