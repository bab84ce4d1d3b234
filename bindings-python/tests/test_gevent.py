"""Programs that gevent has patched. Each runs in a process of its own, since patching cannot be undone."""

import socket
import sys
from pathlib import Path

import pytest
from test_processes import get, running

from dagstack.config import Store

PATCH = "from gevent import monkey; monkey.patch_all()"
PRELUDE = f"""{PATCH}
import gevent, os, queue, subprocess, sys, threading, warnings
from pathlib import Path
from dagstack.config import Config, SecretValue, Store
warnings.filterwarnings("ignore", ".*multi-threaded.*")
Path("app.yaml").write_text("a: 0\\nflags: {{ui: {{default: true}}}}")
config = Config.load("app.yaml")
heard = queue.Queue()
"""


def test_a_kill_lands_while_the_hub_is_busy(run_python):
    run_python(f"""{PRELUDE}
flags = config.flags()
Path("app.yaml").write_text("flags: {{ui: {{default: true, killed: true}}}}")
while flags.enabled("ui"):
    pass
config.close()
""")


def test_callbacks_run_in_order_on_greenlets_of_the_main_thread(run_python):
    program = f"""{PRELUDE}
def callback(event):
    gevent.sleep(0.01)
    heard.put((event.new_value, threading.get_native_id() == os.getpid() or sys.platform != "linux"))
store = Store.open("store")
store.register("app", {{"type": "integer"}}, "App", seed=0)
with config.on_change("a", callback), store.subscribe(callback, "app"):
    Path("app.yaml").write_text("a: 1")
    print(heard.get())
    for number in (2, 3):
        config.set("a", number)
    print(heard.get(), heard.get())
    subprocess.run([sys.executable, "-c", ""], check=True)
    store.set("app", 4)
    print(heard.get())
print(gevent.wait())
"""
    assert run_python(program) == "(1, True)\n(2, True) (3, True)\n(4, True)\nTrue\n"


def test_a_callback_that_exits_is_logged_and_one_in_flight_may_finish(run_python):
    program = f"""{PRELUDE}
import logging
logging.basicConfig(stream=sys.stdout, format="%(message).27s")
def callback(event):
    if event.new_value == 1:
        sys.exit(3)
    heard.put(None)
    while config.status()[0].watched:
        gevent.sleep(0.001)
    print("finished")
config.on_change("a", callback)
config.set("a", 1)
config.set("a", 2)
heard.get()
"""
    assert run_python(program) == "the callback for 'a' failed\nfinished\n"


@pytest.mark.parametrize(
    "resolve",
    [
        "def resolve(self, path, ctx): gevent.sleep(0.01); return SecretValue(path, self.id)",
        "async def resolve_async(self, path, ctx): await asyncio.sleep(0.01); return SecretValue(path, self.id)",
    ],
)
def test_greenlets_read_one_secret_from_a_source_that_yields(run_python, resolve):
    program = f"""{PRELUDE}
import asyncio
class Keyring:
    scheme = id = "keyring"
    {resolve}
Path("app.yaml").write_text("pin: ${{secret:keyring:door}}")
with Config.load("app.yaml", secret_sources=[Keyring()]) as config:
    print([reader.get() for reader in [gevent.spawn(config.get, "pin") for _ in range(3)]])
"""
    assert run_python(program) == "['door', 'door', 'door']\n"


def test_greenlets_change_a_section_whose_validator_yields(run_python):
    program = f"""{PRELUDE}
from typing import Annotated
from pydantic import AfterValidator
config.on_section_change("a", Annotated[int, AfterValidator(lambda a: gevent.sleep(0.001) or a)], lambda *_: None)
gevent.joinall([gevent.spawn(config.set, "a", number) for number in (1, 2, 3)], raise_error=True)
print(config.version)
"""
    assert run_python(program) == "4\n"


APP = """
import json, os, time
from dagstack.config import Config, Store

config, store, heard = Config.load("app.yaml"), Store.open("store"), {}
flags = config.flags()

def hearing(name):
    def hear(event):
        time.sleep(0.001)
        heard[name] = event.new_value
    return hear

config.on_change("a", hearing("file"))
store.subscribe(hearing("store"), "app")

def app(environ, start_response):
    start_response("200 OK", [])
    return [json.dumps([os.getpid(), [flags.enabled("ui"), heard]]).encode()]
"""


@pytest.mark.parametrize(
    ("options", "first_line"),
    [([], ""), (["--preload"], ""), (["--preload"], PATCH)],
    ids=["loaded by each worker", "preloaded", "patched and preloaded"],
)
def test_gunicorns_gevent_workers_follow_changes(write, eventually, options, first_line):
    write("a: 0\nflags: {ui: {default: true}}")
    write(first_line + APP, "service.py")
    with Store.open("store") as store, socket.create_server(("127.0.0.1", 0)) as listener, open("log", "w") as log:
        store.register("app", {"type": "integer"}, "App", seed=0)
        port, descriptor = listener.getsockname()[1], listener.fileno()
        options = [*options, "-k", "gevent", "--workers=2", "--no-control-socket", f"--bind=fd://{descriptor}"]
        with running("-m", "gunicorn", *options, "service:app", pass_fds=[descriptor], stderr=log) as master:
            answers = {}

            def both_answer(expected):
                answers.update([get(port)])
                return list(answers.values()) == [expected] * 2

            eventually(lambda: both_answer([True, {}]))
            write("a: 1\nflags: {ui: {default: true, killed: true}}")
            store.set("app", 2)
            eventually(lambda: both_answer([False, {"file": 1, "store": 2}]))
    assert master.returncode == 0
    assert "Traceback" not in Path("log").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="the threads are counted in /proc")
@pytest.mark.parametrize("prelude", [PRELUDE, PRELUDE.replace(PATCH, "")], ids=["gevent", "plain"])
def test_a_child_that_only_starts_a_program_starts_no_threads(run_python, prelude):
    program = f"""{prelude}
store = Store.open("store")
store.register("app", {{"type": "integer"}}, "App", seed=0)
with config.on_change("a", print), store.subscribe(print, "app"):
    subprocess.run(["true"], preexec_fn=lambda: os.write(1, b"%d" % len(os.listdir("/proc/self/task"))))
"""
    assert run_python(program) == "1"
