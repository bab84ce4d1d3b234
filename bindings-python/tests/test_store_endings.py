"""How the end of a Python program, or of its forked child, is reported."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

START = """
import multiprocessing, os, signal, sys, time, warnings
from dagstack.config import Store

warnings.simplefilter("ignore", DeprecationWarning)
store = Store.open(sys.argv[1], instance_name="web")
store.register("app", {}, "App", seed=1)
store.subscribe(print, "app")

def wait_for(*names):
    while sorted(instance.name for instance in store.instances("app")) != sorted(names):
        time.sleep(0.01)

wait_for("web")
"""


def endings(folder: Path, program: str) -> dict[str, str]:
    """Return each instance's last word, by its name without a process id. One that has none was taken for crashed."""
    subprocess.run([sys.executable, "-c", START + program, folder], capture_output=True, timeout=120, check=False)
    reports = [json.loads(log.read_text().splitlines()[-1]) for log in folder.glob(".store/instances/*.jsonl")]
    return {it["name"].rstrip("0123456789"): it.get("ended", "stopping" if "stopping" in it else "") for it in reports}


@pytest.mark.parametrize(
    ("program", "ending"),
    [
        ("", "exited"),
        ("raise KeyboardInterrupt", "exited"),
        ("signal.signal(signal.SIGTERM, lambda *_: sys.exit(143)); signal.raise_signal(signal.SIGTERM)", "exited"),
        ("signal.raise_signal(signal.SIGTERM)", "stopping"),
        ("raise ValueError", "crashed"),
        ("with store: raise ValueError", "crashed"),
        ("with store: sys.exit(3)", "crashed"),
        ("sys.exit(3)", "crashed" if sys.platform == "linux" else "exited"),
        ("os._exit(0)", ""),
    ],
)
def test_an_end(tmp_path: Path, program: str, ending: str) -> None:
    assert endings(tmp_path, program) == {"web": ending}


def test_a_child_is_an_instance_of_its_own(tmp_path: Path) -> None:
    program = """
child = multiprocessing.get_context("fork").Process(target=lambda: wait_for("web", f"web:{os.getpid()}"))
child.start()
child.join()
wait_for("web")
"""
    assert endings(tmp_path, program) == {"web": "exited", "web:": "exited"}


def test_a_child_does_not_keep_its_dead_parent_in_the_list(tmp_path: Path) -> None:
    program = """
if os.fork() != 0:
    os._exit(0)
signal.alarm(100)
wait_for(f"web:{os.getpid()}")
"""
    assert endings(tmp_path, program) == {"web": "", "web:": "exited"}
