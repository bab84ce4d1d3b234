import os
from pathlib import Path
from unittest import mock

import pytest

from dagstack.config import Config, ConfigError, YamlFileSource


def test_paths_may_be_path_objects_or_lists(write):
    base, extra = write("a: 1\nb: 1"), write("b: 2", "extra.yaml")
    write("a: 3", "app.local.yaml")
    assert Config.load(Path(base)).get("") == {"a": 3, "b": 1}
    assert Config.load((base, Path(extra))).get("") == {"a": 1, "b": 2}


def test_a_file_name_need_not_be_utf8(write):
    assert Config.load(write("a: 1", os.fsdecode(b"\xff.yaml"))).get("a") == 1


@pytest.mark.parametrize(
    "load",
    [
        lambda: Config.load(None),
        lambda: Config.load([1]),
        lambda: Config.load(["app.yaml"], dagstack_env="prod"),
        lambda: Config.load("app.yaml", env=["A"]),
        lambda: Config.load_paths("app.yaml"),
        lambda: Config.load_from(["app.yaml"]),
    ],
)
def test_wrong_arguments_are_type_errors(load):
    with pytest.raises(TypeError):
        load()


def test_a_nul_in_a_file_name_is_an_error():
    with pytest.raises(ConfigError, match="source_unavailable"):
        Config.load("a\0.yaml")


def test_the_environment_is_os_environ_at_the_time_of_the_call(write):
    source = YamlFileSource(write("a: ${A:-unset}"))
    with mock.patch("os.environ", {"A": "patched"}):
        assert Config.load_from([source]).get("a") == "patched"
        assert Config.load("app.yaml", env={}).get("a") == "unset"


def test_a_sources_env_beats_that_of_the_load(write):
    own = YamlFileSource(write("a: ${A}"), env={"A": "own"})
    other = YamlFileSource(write("b: ${A}", "b.yaml"))
    assert Config.load_from([own, other], env={"A": "load"}).get("") == {"a": "own", "b": "load"}


def test_dagstack_env_beats_the_variable(write):
    write("a: prod", "app.prod.yaml")
    write("a: test", "app.test.yaml")
    base, env = write("a: base"), {"DAGSTACK_ENV": "prod"}
    found = [Config.load(base, env=env, dagstack_env=name).get("a") for name in (None, "test", "")]
    assert found == ["prod", "test", "base"]


def test_a_bad_variable_never_falls_back_on_the_default(write):
    base = write("a: ${A:-default}")
    with pytest.raises(TypeError, match=r"env\['A'\] must be a str, not int"):
        Config.load(base, env={"A": 1})
    with pytest.raises(ConfigError, match="UTF-8"):
        Config.load(base, env={"A": "\udcff"})
    with pytest.raises(KeyboardInterrupt):
        Config.load(base, env=mock.Mock(get=mock.Mock(side_effect=KeyboardInterrupt)))


def test_warnings_are_logged(write, caplog):
    Config.load(write("a: 1"), dagstack_env="100%s")
    [record] = caplog.records
    assert (record.name, record.levelname) == ("dagstack.config.internal", "WARNING")
    assert "100%s" in record.getMessage()


def test_other_threads_run_while_a_file_is_read(run_python):
    # The pipe opens for writing only once the load has it open, and the load ends only after the
    # write. With the GIL held, neither thread could go on.
    program = """
import os, threading
from dagstack.config import Config
os.mkfifo("app.yaml")
def feed():
    with open("app.yaml", "w") as pipe:
        pipe.write("a: fed")
threading.Thread(target=feed, daemon=True).start()
print(Config.load("app.yaml").get("a"))
"""
    assert run_python(program) == "fed\n"
