import contextlib
import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest

PRELUDE = """
import os, queue, threading, time, warnings
from pathlib import Path
from dagstack.config import Config
warnings.filterwarnings("ignore", ".*multi-threaded.*")
Path("app.yaml").write_text("a: 0")
config = Config.load("app.yaml")
"""


@pytest.mark.parametrize(
    "work",
    [
        "threading.Event().wait()",
        "while True: pass",
        "while True: print('x' * 100_000)",
        "while True: config.view().get('a'); config.status(); config.close()",
    ],
)
@pytest.mark.parametrize(
    "subscribe",
    [
        "config.on_change('a', lambda event: work(event.new_value))",
        "config.on_section_change('a', Annotated[int, AfterValidator(work)], print)",
    ],
)
def test_the_interpreter_exits_cleanly_with_work_in_flight(run_python, work, subscribe):
    run_python(f"""{PRELUDE}
import sys
from typing import Annotated
from pydantic import AfterValidator
sys.stdout = open(os.devnull, "w")
begun = threading.Event()
def work(value):
    if value:
        begun.set()
        {work}
    return value
{subscribe}
Path("app.yaml").write_text("a: 1")
begun.wait()
""")


SLOW_TEARDOWN = """
import sys
from typing import Annotated
from pydantic import AfterValidator, TypeAdapter
begun, (gate, opener) = threading.Event(), os.pipe()
def block(value):
    if value:
        begun.set()
        os.read(gate, 1)
    return value
Blocking = Annotated[int, AfterValidator(block)]
class Slow(dict):
    get = items = lambda *_: block(1)
class Teardown:
    def __del__(self, write=os.write, opener=opener, sleep=time.sleep):
        write(opener, b"!")
        sleep(0.5)
        write(1, b"torn down")
sys.modules["teardown"] = Teardown()
def in_daemon(work):
    threading.Thread(target=work, daemon=True).start()
"""


@pytest.mark.parametrize(
    "start",
    [
        "config.on_section_change('a', Blocking, print); Path('app.yaml').write_text('a: 1')",
        "config.on_change('a', lambda event: TypeAdapter(Blocking).validate_python(1)); config.set('a', 1)",
        "config.set('a', 1); in_daemon(lambda: config.get_section('a', Blocking))",
        "Path('app.yaml').write_text('a: ${A}'); in_daemon(lambda: Config.load('app.yaml', env=Slow()))",
    ],
)
def test_a_thread_that_wakes_during_the_teardown_does_not_abort_the_process(run_python, start):
    assert run_python(f"{PRELUDE}{SLOW_TEARDOWN}{start}\nbegun.wait()") == "torn down"


def test_a_finalizer_may_reload_during_the_teardown(run_python):
    program = f"""{PRELUDE}
import sys
Path("app.yaml").write_text("a: ${{A:-1}}")
class Teardown:
    def __del__(self, config=config, load=Config.load, write=os.write):
        config.reload()
        write(1, (config.get("a") + load("app.yaml", env={{"A": "2"}}).get("a")).encode())
sys.modules["teardown"] = Teardown()
"""
    assert run_python(program) == "12"


def test_the_exit_lets_a_callback_finish(run_python):
    program = f"""{PRELUDE}
begun = threading.Event()
def callback(event):
    begun.set()
    while config.status()[0].watched:
        time.sleep(0.001)
    print("finished")
config.on_change("a", callback)
config.set("a", 1)
begun.wait()
"""
    assert run_python(program) == "finished\n"


def test_parent_and_children_keep_watching_after_forks_among_changes(run_python):
    program = f"""{PRELUDE}
import signal, sys
heard, done = queue.SimpleQueue(), threading.Event()
config.on_change("a", lambda event: heard.put(event.new_value))
def churn():
    while not done.is_set():
        with config.on_change("noise", lambda event: None), config.override({{"noise": 1}}):
            config.reload()
threading.Thread(target=churn).start()
children = []
for _ in range(10):
    if (pid := os.fork()) == 0:
        signal.alarm(50)
        config.set("own", 1)
        sys.exit(heard.get() != 1)
    children.append(pid)
done.set()
Path("next").write_text("a: 1")
os.replace("next", "app.yaml")
print(heard.get(), [os.waitpid(pid, 0)[1] for pid in children], config.has("own"))
Path("app.yaml").write_text("a: 2")
print(heard.get())
"""
    assert run_python(program) == f"1 {[0] * 10} False\n2\n"


def test_a_child_forked_while_a_thread_searches_loose_names_can_search_them_too(run_python):
    program = f"""{PRELUDE}
import logging, signal
from dagstack.config import InMemorySource
logging.disable()
config = Config.load_from([InMemorySource({{f"key_{{n}}": n for n in range(20_000)}})], loose_keys=True)
def search():
    for n in range(10**9):
        config.set("key_0", n)
        config.on_change("KEY1", print).unsubscribe()
threading.Thread(target=search, daemon=True).start()
for _ in range(30):
    if (pid := os.fork()) == 0:
        signal.alarm(20)
        os._exit(config.get("KEY1") != 1)
    assert os.waitpid(pid, 0)[1] == 0
"""
    run_python(program)


def test_a_child_forked_while_threads_read_sqlite_can_read_it_too(run_python):
    program = f"""{PRELUDE}
import signal, sqlite3
from dagstack.config import SqlSource
with sqlite3.connect("app.db") as database:
    database.execute("CREATE TABLE settings (key TEXT, value TEXT)")
config = Config.load_from([SqlSource("sqlite:app.db", "settings")], watch=False)
def read():
    while True:
        config.reload()
for _ in range(2):
    threading.Thread(target=read, daemon=True).start()
for _ in range(200):
    if (pid := os.fork()) == 0:
        signal.alarm(20)
        config.reload()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""
    run_python(program)


def test_a_child_watches_a_users_source_again_and_leaves_async_callbacks_behind(run_python):
    program = f"""{PRELUDE}
import asyncio
class Source:
    id, interpolate = "own", False
    def load(self):
        return {{"a": 0}}
    def watch(self, callback):
        self.watcher = watcher = os.getpid()
        return lambda: print("stopped", watcher == os.getpid(), flush=True)
async def main():
    async def callback(old, new): ...
    config = Config.load_from([source := Source()])
    config.on_section_change("a", int, callback)
    if (pid := os.fork()) == 0:
        config.set("a", "not validated here")
        config.close()
        os._exit(source.watcher != os.getpid())
    print(os.waitpid(pid, 0)[1])
asyncio.run(main())
"""
    assert run_python(program) == "stopped True\n0\nstopped True\n"


@contextlib.contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, *arguments], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def get(port):
    with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/")
        return json.load(connection.getresponse())


GUNICORN_APP = """
import json, os
from pathlib import Path
from dagstack.config import Config

config = Config.load("app.yaml")
config.on_change("a", lambda event: Path(f"heard-{event.new_value}-{os.getpid()}").touch())

def app(environ, start_response):
    start_response("200 OK", [])
    return [json.dumps([os.getpid(), config.view().get("a")]).encode()]
"""


def test_gunicorns_master_and_preloaded_workers_all_keep_watching(write, eventually):
    write("a: 0")
    write(GUNICORN_APP, "preloaded.py")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        options = ["--preload", "--workers=2", "--no-control-socket", f"--bind=fd://{descriptor}"]
        with running("-m", "gunicorn", *options, "preloaded:app", pass_fds=[descriptor]) as master:
            workers = set()
            eventually(lambda: workers.add(get(port)[0]) or len(workers) == 2)
            for value in (1, 2):
                write(f"a: {value}")
                marks = [Path(f"heard-{value}-{pid}") for pid in (master.pid, *workers)]
                eventually(lambda marks=marks: all(mark.exists() for mark in marks))
                assert get(port)[1] == value
    assert master.returncode == 0
