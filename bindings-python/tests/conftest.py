import subprocess
import sys
from pathlib import Path

import pytest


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
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
