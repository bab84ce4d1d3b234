"""A child that is forked while other threads use a store."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import os, signal, sys, threading, warnings
from dagstack.config import Store

warnings.simplefilter("ignore", DeprecationWarning)
store = Store.open(sys.argv[1])
schema = {"properties": {"port": {"x-restart": True}, "items": {"items": {"type": "integer"}}}}
# With a change held back, most of a read goes into checking the value that stays in force.
items = list(range(5000))
store.register("app", schema, "App", seed={"port": 1, "items": items})
store.set("app", {"port": 2, "items": items})
store.get("app")

done = threading.Event()

def read() -> None:
    while not done.is_set():
        store.get("app")

reader = threading.Thread(target=read)
reader.start()
try:
    for _ in range(100):
        if (child := os.fork()) == 0:
            signal.alarm(30)
            os._exit(store.get("app")["port"] - 1)
        assert os.waitpid(child, 0)[1] == 0, "the child hung, or lost the value that it had started with"
finally:
    done.set()
    reader.join()
"""


def test_a_child_reads_an_entry_that_waits_for_a_restart(tmp_path: Path) -> None:
    run = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
