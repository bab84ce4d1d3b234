import importlib.metadata
import types
from pathlib import Path

import pytest

import dagstack.config
from dagstack.config import Config, ConfigSource, InMemorySource, YamlFileSource


def test_loading_and_reading_import_nothing_heavy(write, run_python):
    write("port: ${PORT:-80}")
    program = f"""
import os, sys
sys.path.insert(0, {str(Path(dagstack.config.__file__).parents[2])!r})
before = set(sys.modules)
from dagstack.config import Config, ConfigError, YamlFileSource
assert Config.load("app.yaml").get_int("port") == 80
assert Config.load_from([YamlFileSource("app.yaml")]).get("absent", 1) == 1
print(*(name for name in set(sys.modules) - before if not name.startswith("dagstack")))
"""
    assert run_python(program, "-S").split() == ["__future__"]


def test_getters_are_native_methods():
    for name in ("has", "get", "get_string", "get_int", "get_bool", "get_section"):
        assert isinstance(getattr(Config, name), types.MethodDescriptorType)


@pytest.mark.parametrize(
    "module",
    [
        "",
        ".config",
        ".errors",
        ".sources",
        ".merge",
        ".paths",
        ".canonical_json",
        ".secrets",
        ".vault",
        ".remote",
        ".flags",
    ],
)
def test_every_exported_name_resolves(module):
    module = importlib.import_module(f"dagstack.config{module}")
    for name in module.__all__:
        assert name in dir(module)
        assert getattr(module, name) is not None
    with pytest.raises(AttributeError, match="no attribute 'absent'"):
        _ = module.absent


def test_dagstack_is_a_namespace_package():
    assert dagstack.__spec__.origin is None


def test_version_is_the_distributions():
    assert dagstack.config.__version__ == importlib.metadata.version("dagstack-config")


def test_source_protocol_is_checkable():
    assert isinstance(YamlFileSource("app.yaml"), ConfigSource)
    assert isinstance(InMemorySource({}), ConfigSource)
    assert not isinstance("app.yaml", ConfigSource)
