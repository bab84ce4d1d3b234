import contextlib
import queue
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dagstack.config import Config


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTACK_ENV", raising=False)


@pytest.fixture
def write():
    def write_file(text, name="app.yaml"):
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write_file


@pytest.fixture
def run_python():
    def run(program, *flags):
        command = [sys.executable, *flags, "-c", program]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.fixture
def eventually():
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not (outcome := condition()):
            assert time.monotonic() < deadline, "the condition did not come true"
            time.sleep(0.005)
        return outcome

    return wait_for


@pytest.fixture
def load(write):
    """Writes app.yaml and loads it. The config is closed after the test."""
    with contextlib.ExitStack() as configs:
        yield lambda text, **options: configs.enter_context(Config.load(write(text), **options))


class Heard(queue.SimpleQueue):
    """A callback that keeps what it is called with."""

    def __call__(self, *arguments):
        self.put(arguments[0] if len(arguments) == 1 else arguments)

    def next(self):
        return self.get(timeout=60)


@pytest.fixture
def heard():
    return Heard()
