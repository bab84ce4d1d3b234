import copy
import pickle
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from dagstack.config import (
    Config,
    ConfigError,
    ConfigSource,
    ConsulSource,
    EtcdSource,
    HttpSource,
    InMemorySource,
    KubernetesSecretSource,
    KubernetesSource,
    SecretSource,
    SqlSource,
    Tls,
)
from dagstack.config.vault import AppRoleAuth, KubernetesAuth, TokenAuth, VaultSource

REFERENCE = InMemorySource({"db": "${secret:vault:kv/db#password}"})
LOGIN = AppRoleAuth("canary-role", "canary-id")


def test_vault_logs_in_when_it_is_made_and_serves_on_its_own(server):
    vault = VaultSource(server.url, LOGIN)
    assert server.requests == ["/v1/auth/approle/login"]
    assert isinstance(vault, SecretSource) and copy.deepcopy(vault) is vault
    secret = vault.resolve("kv/db#user")
    assert (secret.value, secret.source_id, secret.version) == ("app", f"vault:{server.url}", "1")
    with pytest.raises(ConfigError, match="secret_permission_denied"):
        VaultSource(server.url, AppRoleAuth("role", "id", mount_point="closed"))


def test_a_subclass_of_vault_is_asked_through_its_own_resolve(server):
    class Redirected(VaultSource):
        def resolve(self, path, ctx):
            return super().resolve("kv/db#user", ctx)

    with Config.load_from([REFERENCE, Redirected(server.url, LOGIN)]) as config:
        assert config.get("db") == "app"


def test_a_vault_layer_shares_the_login_and_stays_masked_in_a_copy(server):
    vault = VaultSource(server.url, LOGIN)
    with Config.load_from([REFERENCE, vault.layer("kv/db", at="layer"), vault]) as config:
        assert (config.get("layer.user"), config.get("db")) == ("app", "canary-1")
        assert Config(config.scope("layer")).snapshot()["user"] == "[MASKED]"
    assert server.requests.count("/v1/auth/approle/login") == 1


def test_neither_vaults_login_nor_its_layer_is_pickled(server):
    vault = VaultSource(server.url, LOGIN)
    for sources in ([REFERENCE, vault], [vault.layer("kv/db")]):
        with Config.load_from(sources) as config, pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(config)


# The server is Python too, so a call that kept the GIL would never be answered.
def test_no_call_waits_for_a_server_with_the_gil(server, eventually):
    tree = {name: f"${{secret:vault:kv/db?version={n}#user}}" for n, name in enumerate(["read", "heard", "new"], 1)}
    tree["flags"] = {"f": {"description": "${secret:vault:kv/db#user}"}}
    new = tree.pop("new")
    sources = [HttpSource(f"{server.url}/app.json"), InMemorySource(tree), VaultSource(server.url, LOGIN)]
    with Config.load_from(sources) as config, ThreadPoolExecutor() as pool:
        config.on_change("heard", print)
        config.on_change("new", id)
        assert config.flags().list()["f"]["description"] == "app"
        tree["new"] = new
        config.reload()
        config.refresh_secrets()
        server.is_open.clear()
        read = pool.submit(config.get, "read")
        assert (config.get("new"), read.done()) == ("app", False)
        server.is_open.set()
        assert read.result(60) == "app"


def test_closing_leaves_no_thread_or_socket(server, heard, is_released, eventually):
    vault = VaultSource(server.url, LOGIN, poll_interval=timedelta(seconds=1))
    with Config.load_from([HttpSource(f"{server.url}/app.json", poll_interval=0.05), REFERENCE, vault]) as config:
        config.on_change("", heard)
        server.document = {"a": 1}
        assert heard.next().new_value == 1
        server.secret = {"password": "canary-2"}
        assert heard.next().new_value == "canary-2"
    eventually(is_released)


FORKING = """
import os, queue, signal, sys, time, warnings
from pathlib import Path
from dagstack.config import *
warnings.filterwarnings("ignore", ".*multi-threaded.*")
signal.alarm(50)
"""


def test_parent_and_child_both_follow_a_remote_source(server, run_python, eventually):
    program = f"""{FORKING}
config = Config.load_from([HttpSource("{server.url}/app.json", poll_interval=0.05)])
if (pid := os.fork()) == 0:
    signal.alarm(50)
    Path("forked").touch()
while config.get("a") != 1:
    time.sleep(0.01)
if pid:
    print(os.waitpid(pid, 0)[1])
"""
    with ThreadPoolExecutor() as pool:
        done = pool.submit(run_python, program)
        eventually(Path("forked").exists)
        server.document = {"a": 1}
        assert done.result() == "0\n"


@pytest.mark.parametrize("sources", ["vault", "vault.layer('kv/db')"])
@pytest.mark.parametrize("survivor", ["parent", "child"])
def test_parent_and_child_each_renew_the_token(server, run_python, eventually, sources, survivor):
    program = f"""{FORKING}
vault = VaultSource("{server.url}", TokenAuth("token"))
config = Config.load_from([{sources}], watch=False)
pid = os.fork()
signal.alarm(50)
if ("parent" if pid else "child") != "{survivor}":
    config.close()
    Path("alone").touch()
while not Path("done").exists():
    time.sleep(0.01)
if pid:
    print(os.waitpid(pid, 0)[1])
"""
    with ThreadPoolExecutor() as pool:
        done = pool.submit(run_python, program)
        eventually(Path("alone").exists)
        server.requests.clear()
        eventually(lambda: server.requests.count("/v1/auth/token/renew-self") >= 3)
        Path("done").touch()
        assert done.result() == "0\n"


def test_a_remote_source_loads_on_its_own():
    with closing(sqlite3.connect("app.db")) as database:
        database.executescript("create table t (key, value); insert into t values ('db/host', '${HOST}')")
    source = SqlSource("sqlite:app.db", "t", cache=Path("cache"), timeout=timedelta(seconds=30))
    assert isinstance(source, ConfigSource)
    assert source.load() == {"db": {"host": "${HOST}"}}
    source.interpolate = True
    with Config.load_from([source], env={"HOST": "db"}) as config:
        assert config.get("db.host") == "db"


def test_printed_forms_show_no_credential():
    url = "https://app:canary@127.0.0.1:1"
    vault = VaultSource(url, TokenAuth("canary"))
    objects = [
        *(vault, vault.layer("kv/db"), TokenAuth("canary"), LOGIN, KubernetesAuth("role"), Tls(ca_pem="canary")),
        EtcdSource(url, "/app", username="app", password="canary"),
        ConsulSource(url, "app", token="canary"),
        SqlSource("postgresql://app:canary@127.0.0.1:1/app", "t"),
        KubernetesSource("default", "app", api_server=url),
        KubernetesSecretSource(api_server="https://127.0.0.1:1", token="canary"),
        HttpSource(f"{url}/app.json?key=canary", headers={"X-Key": "canary"}),
        HttpSource("https://127.0.0.1:1/app.json", token="canary"),
    ]
    assert "canary" not in repr([(each, str(each), getattr(each, "id", "")) for each in objects])


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: HttpSource("http://127.0.0.1:1", timeuot=1), TypeError),
        (lambda: HttpSource("http://127.0.0.1:1", token=b"canary"), TypeError),
        (lambda: HttpSource("http://127.0.0.1:1", timeout="canary"), TypeError),
        (lambda: HttpSource("http://127.0.0.1:1", timeout=0), ConfigError),
        (lambda: SqlSource("sqlite:app.db", "t; drop table t"), ConfigError),
        (lambda: VaultSource("http://127.0.0.1:1", "canary"), TypeError),
        (lambda: VaultSource("http://127.0.0.1:1", LOGIN, verify=False, tls=Tls()), TypeError),
    ],
)
def test_a_wrong_option_is_refused_at_once(make, error):
    with pytest.raises(error) as raised:
        make()
    assert "canary" not in str(raised.value)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a thread's counters in /proc")
def test_the_thread_that_applies_a_change_does_not_write_the_cache(server, eventually):
    def bytes_written():
        return int(Path("/proc/thread-self/io").read_text().split("wchar:")[1].split()[0])

    with Config.load_from([HttpSource(f"{server.url}/app.json", cache="cache")], watch=False) as config:
        assert Path("cache").exists()
        server.document, before = {"padding": "x" * 1_000_000}, bytes_written()
        config.reload()
        eventually(lambda: "padding" in Path("cache").read_text())
        assert bytes_written() - before < 1_000_000


def test_a_cache_that_stops_being_writable_is_reported_once_and_tried_again(server, eventually, caplog):
    with Config.load_from([HttpSource(f"{server.url}/app.json", cache="folder/cache")], watch=False) as config:
        Path("folder").rename("moved")
        Path("folder").touch()
        for value in ["second", "third"]:
            server.document = {"a": value}
            config.reload()
            eventually(lambda: "cannot be written" in caplog.text)
        Path("folder").unlink()
        eventually(lambda: Path("folder/cache").exists() and "third" in Path("folder/cache").read_text())
    assert caplog.text.count("cannot be written") == 1
