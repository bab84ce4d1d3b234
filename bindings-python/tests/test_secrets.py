import copy
import gc
import pickle
import sys
import threading
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

from dagstack.config import (
    Config,
    ConfigError,
    EnvSecretSource,
    EnvSource,
    FileSecretSource,
    InMemorySource,
    ResolveContext,
    SecretRef,
    SecretSource,
    SecretValue,
    YamlFileSource,
)
from dagstack.config.merge import deep_merge
from dagstack.config.paths import navigate

TEXT = """
db:
  user: ${secret:own:user}
  port: ${secret:own:port}
  hosts: ["${secret:own:host}"]
plain: 1
"""


class Db(BaseModel):
    user: str
    port: int


class Store:
    """It has no `close`."""

    scheme, id = "own", "own:store"

    def __init__(self, lifetime=None):
        self.values = {"user": "canary-1", "port": "5432", "host": "db"}
        self.calls, self.lifetime = [], lifetime

    def resolve(self, path, ctx):
        assert ctx == ResolveContext()
        self.calls.append(path)
        if isinstance(value := self.values[path], BaseException):
            raise value
        expiry = None if self.lifetime is None else datetime.now(UTC) + timedelta(seconds=self.lifetime)
        return SecretValue(value, self.id, expires_at=expiry)


@pytest.mark.parametrize("reader", [lambda config: config, Config.view, lambda config: config.view().scope("")])
@pytest.mark.parametrize(
    ("read", "expected", "calls"),
    [
        (lambda it: it.get_string("db.user"), "canary-1", ["user"]),
        (lambda it: it.get_int("db.port", 0), 5432, ["port"]),
        (lambda it: it.scope("db").get_list("hosts"), ["db"], ["host"]),
        (lambda it: it.get_section("db", Db), Db(user="canary-1", port=5432), ["user", "port", "host"]),
        (lambda it: it.snapshot(include_secrets=True)["db"]["hosts"], ["db"], ["user", "port", "host"]),
        (lambda it: (it.has("db.user"), it.get("plain"), it.snapshot()["db"]["user"]), (True, 1, "[MASKED]"), []),
    ],
)
def test_a_read_fetches_what_it_needs_once(write, reader, read, expected, calls):
    store = Store()
    only_reference = reader(Config.load_from([store, YamlFileSource(write(TEXT))]))
    assert store.calls == []
    assert [read(only_reference), read(only_reference)] == [expected] * 2
    assert store.calls == calls


def test_an_eager_load_fetches_everything(load):
    load(TEXT, secret_sources=[store := Store()], eager_secrets=True)
    assert store.calls == ["user", "port", "host"]


@pytest.mark.parametrize("read", [lambda it: it.get("db.user"), lambda it: it.get_section("db", Db).user])
@pytest.mark.parametrize("eager", [False, True])
def test_a_read_refreshes_an_expired_secret_but_not_in_a_view(load, read, eager, eventually):
    store = Store(lifetime=0.2)
    config = load(TEXT, secret_sources=[store], watch=False, eager_secrets=eager)
    view = config.view()
    assert read(view) == "canary-1"
    store.values["user"] = "canary-2"
    eventually(lambda: read(config) == "canary-2")
    assert read(view) == "canary-1"


def test_an_expiry_reaches_a_subscription_with_no_read(load, heard):
    config = load(TEXT, secret_sources=[store := Store(lifetime=0.1)])
    config.on_section_change("db", Db, heard)
    store.values["user"] = "canary-2"
    assert [db.user for db in heard.next()] == ["canary-1", "canary-2"]


def test_threads_share_one_fetch_which_blocks_no_other_read(load):
    entered, release = threading.Event(), threading.Event()

    class Slow(Store):
        def resolve(self, path, ctx):
            if path == "user":
                entered.set()
                assert release.wait(60)
            return super().resolve(path, ctx)

    config = load(TEXT, secret_sources=[store := Slow()])
    with ThreadPoolExecutor(8) as pool:
        reads = [pool.submit(config.get, "db.user") for _ in range(8)]
        assert entered.wait(60)
        config.set("plain", 2)
        assert (config.get("plain"), config.get("db.port")) == (2, "5432")
        release.set()
        assert {read.result() for read in reads} == {"canary-1"}
    assert store.calls == ["port", "user"]


def test_a_source_may_read_another_secret_of_its_config(load):
    class Chained(Store):
        def resolve(self, path, ctx):
            return SecretValue(config.get("token") + path, self.id)

    config = load("a: ${secret:own:x}\ntoken: ${secret:env:T}", env={"T": "t-"}, secret_sources=[Chained()])
    assert config.get("a") == "t-x"


@pytest.mark.parametrize("outcome", [OSError("no route to postgres://app:canary@db"), 5, "canary\ud800"])
def test_a_foreign_failure_has_no_cause_and_is_not_kept(load, outcome):
    config = load("a: ${secret:own:user:-default}", secret_sources=[store := Store()])
    store.values["user"] = outcome
    with pytest.raises(ConfigError, match="secret_backend_unavailable at 'a'") as raised:
        config.get("a")
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)
    assert "canary" not in "".join(traceback.format_exception(raised.value))
    store.values["user"] = "back"
    assert config.get("a") == "back"


def test_an_interrupt_in_a_source_passes_through(load):
    store = Store()
    store.values["user"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        load(TEXT, secret_sources=[store], eager_secrets=True)
    config = load(TEXT, secret_sources=[store])
    with pytest.raises(KeyboardInterrupt):
        config.get("db")
    store.values["user"] = "back"
    assert config.get("db.user") == "back"
    store.values["user"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        config.refresh_secrets()
    assert config.get("db.user") == "back"


def test_closing_closes_each_source_once_and_a_failure_stops_no_other(caplog):
    closed = []

    class Closing(Store):
        def close(self):
            closed.append(self)
            raise OSError("no close")

    first, second = Closing(), Closing()
    assert isinstance(first, SecretSource) and isinstance(EnvSecretSource(), SecretSource)
    config = Config({"a": SecretRef("x", "user")}, secret_sources={"x": first, "y": first, "z": second})
    with Config(config.view()) as borrower:
        assert borrower.get("a") == "canary-1"
    assert closed == []
    config.close()
    config.close()
    assert (closed, caplog.text.count("no close")) == ([first, second], 2)


def test_a_config_that_its_source_holds_is_collected(write):
    store = Store()
    store.config = Config.load(write(TEXT), secret_sources=[store])
    store.config.get_section("db", Db)
    reference = weakref.ref(store)
    del store
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("wrong", [["own"], [YamlFileSource("app.yaml")], {"own": None}])
def test_what_is_no_secret_source_is_refused(wrong):
    with pytest.raises(TypeError, match="a secret source needs"):
        Config({}, secret_sources=wrong)


def test_a_built_in_source_hands_out_references_that_survive_the_tree_functions(write):
    tree = YamlFileSource(write("a: ['${secret:own:user#f:-canary}']\nb: ${secret:own:user}")).load()
    assert tree == {"a": [SecretRef("own", "user#f", "canary")], "b": SecretRef("own", "user")}
    assert tree["b"].origin_source == "yaml:app.yaml"
    assert deep_merge(tree, {"c": 1}) == tree | {"c": 1}
    assert navigate(tree, "b") == tree["b"]
    config = Config(tree, secret_sources={"own": Store()})
    assert (config.get("b"), config.snapshot()["b"]) == ("canary-1", "[MASKED]")
    with pytest.raises(ConfigError, match="type_mismatch at 'c'"):
        config.set("c", tree["b"])


@pytest.mark.parametrize("interpolate", [False, True])
@pytest.mark.parametrize("is_file", [False, True])
def test_a_variable_that_looks_like_a_reference_stays_text_in_another_source(write, interpolate, is_file):
    env = {"APP_X__A": "${secret:env:B}"}
    tree = (YamlFileSource(write("x:\n  a: ${APP_X__A}"), env=env) if is_file else EnvSource("APP_", env=env)).load()
    source = InMemorySource(tree | {"b": "${secret:env:B}"}, interpolate=interpolate)
    assert Config.load_from([source], env={"B": "b"}).get("") == {"x": {"a": "${secret:env:B}"}, "b": "b"}


@pytest.mark.parametrize("eager", [False, True])
def test_a_pickle_holds_references_and_no_secret(load, write, monkeypatch, eager):
    Path("mount").mkdir()
    write("canary-file", "mount/a")
    monkeypatch.setenv("B", "canary-env")
    text = "a: ['${secret:file:a}']\nb: ${secret:env:B}\nc: ${secret:file:absent:-default}"
    config = load(text, secret_sources=[FileSecretSource("mount"), Store()], eager_secrets=eager)
    assert config.get("") == {"a": ["canary-file"], "b": "canary-env", "c": "default"}
    config.refresh_secrets()
    pickled = pickle.dumps(config)
    assert b"canary" not in pickled
    write("rotated", "mount/a")
    monkeypatch.chdir("mount")
    for clone in (pickle.loads(pickled), Config(config.view())):
        assert clone.get("") == {"a": ["rotated"], "b": "canary-env", "c": "default"}
        assert clone.snapshot()["b"] == "[MASKED]"
    assert copy.deepcopy(config).get("a") == ["canary-file"]


@pytest.mark.parametrize(
    "options", [{"env": {"A": "canary"}}, {"secret_sources": [EnvSecretSource(getenv={"A": "canary"}.get)]}]
)
def test_given_variables_are_not_pickled(load, options):
    config = load("a: ${secret:env:A}", **options)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(config)
    assert Config(config.view()).get("a") == "canary"


def test_a_copy_holds_no_text_that_was_built_from_a_secret(load, write):
    Path("mount").mkdir()
    write("canary/1", "mount/a")
    text = (
        "db: {login: '${secret:file:a}'}\nown: {url: '$$${ref:db.login|url}', copy: '${ref:db}'}\nb: ${secret:file:b}"
    )
    config = load(text, secret_sources=[FileSecretSource("mount")])
    assert config.get("own") == {"url": "$canary%2F1", "copy": {"login": "canary/1"}}
    pickled = pickle.dumps(config)
    assert b"canary" not in pickled
    write("new/2", "mount/a")
    for clone in (pickle.loads(pickled), Config(config.view())):
        assert clone.get("own") == {"url": "$new%2F2", "copy": {"login": "new/2"}}
        assert clone.snapshot()["own"]["url"] == "[MASKED]"
    section = Config(config.scope("own"))
    assert (section.get("url"), section.snapshot()["url"]) == ("$canary%2F1", "[MASKED]")
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(section)


def test_printed_forms_show_no_secret():
    objects = [SecretValue("canary", "own"), SecretRef("own", "https://app:canary@host/a", "canary")]
    assert "canary" not in f"{objects} {objects[0]} {objects[1]}"


def test_a_failing_callback_or_validator_logs_no_secret(load, write, caplog, eventually):
    def callback(event):
        raise RuntimeError(f"cannot log in as {config.get('db.user')}")

    def validator(user):
        return sys.exit(f"refused {user}") if user == "canary-2" else user

    config = load(TEXT, secret_sources=[store := Store(lifetime=0.1)])
    config.on_change("plain", callback)
    config.set("plain", 2)
    eventually(lambda: "cannot log in as [MASKED]" in caplog.text)
    config.on_section_change("db.user", Annotated[str, AfterValidator(validator)], print)
    store.values["user"] = "canary-2"
    eventually(lambda: "SystemExit" in caplog.text)
    assert "canary-" not in caplog.text.replace('user == "canary-2"', "")


def test_a_value_in_place_of_a_reference_is_pickled_and_stays_masked(load, write):
    write("dsn: local", "app.local.yaml")
    copy = pickle.loads(pickle.dumps(load("dsn: ${secret:env:DSN}")))
    assert (copy.get("dsn"), copy.snapshot()) == ("local", {"dsn": "[MASKED]"})


def test_the_fields_of_a_secret_stay_together_when_one_fails_once() -> None:
    class Rotating:
        scheme = id = "own"
        generation = 1

        def resolve(self, path: str, ctx: object = None) -> SecretValue:
            if path == "db#password" and self.generation == 1:
                raise TimeoutError
            return SecretValue(str(self.generation), self.id)

    source, tree = Rotating(), {"user": SecretRef("own", "db#user"), "password": SecretRef("own", "db#password")}
    config = Config.load_from([InMemorySource(tree), source])
    with pytest.raises(ConfigError):
        config.get("user")
    source.generation = 2
    assert config.get("") == {"user": "2", "password": "2"}


def test_a_view_keeps_an_unread_secret_of_its_own_env_file(tmp_path: Path) -> None:
    file, variables = tmp_path / "app.yaml", tmp_path / ".env"
    file.write_text("user: ${DB_USER}\npassword: ${secret:env:DB_PASSWORD}\n")
    variables.write_text("DB_USER=old\nDB_PASSWORD=old\n")
    config = Config.load(file, env_file=variables, env={})
    view = config.view()
    variables.write_text("DB_USER=new\nDB_PASSWORD=new\n")
    config.reload()
    assert (view.get(""), config.get("")) == ({"user": "old", "password": "old"}, {"user": "new", "password": "new"})
    assert Config(view).get("password") == "old"
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(Config.load(file, env_file=variables))


def test_what_replaces_a_reference_is_masked_in_copies_and_shown_on_request() -> None:
    sources = [InMemorySource({"code": SecretRef("env", "UNSET")}), InMemorySource({"code": ["hunter2"]})]
    config = Config.load_from(sources)
    for each in (config, copy.deepcopy(config), pickle.loads(pickle.dumps(config)), Config(config)):
        assert each.snapshot() == {"code": ["[MASKED]"]}
    assert config.snapshot(include_secrets=True) == {"code": ["hunter2"]}
