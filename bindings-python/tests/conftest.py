import contextlib
import gc
import json
import os
import queue
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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


class Server(ThreadingHTTPServer):
    """Stands in for Vault, and serves `document` at /app.json."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.secret, self.document = {"user": "app", "password": "canary-1"}, {"a": 0}
        self.requests, self.is_open = [], threading.Event()
        self.is_open.set()

    def handle_error(self, request, client_address):
        pass  # A client that closes hangs up.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        self.server.requests.append(path)
        self.server.is_open.wait(60)
        granted = {"auth": {"client_token": "canary-token", "lease_duration": 1, "renewable": True}}
        status, body = {
            "/app.json": (200, self.server.document),
            "/v1/kv/data/db": (200, {"data": {"data": self.server.secret, "metadata": {"version": 1}}}),
            "/v1/auth/approle/login": (200, granted),
            "/v1/auth/token/renew-self": (200, granted),
            "/v1/auth/closed/login": (403, {"errors": ["permission denied"]}),
        }.get(path, (404, {"errors": []}))
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.is_open.set()
        server.shutdown()


@pytest.fixture
def is_released():
    """Tells whether the threads and descriptors opened since the test began are gone."""
    if not Path("/proc/self/task").is_dir():
        pytest.skip("threads are counted in /proc")

    def resources():
        return set(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))

    gc.collect()
    threads, descriptors = resources()
    return lambda: (now := resources())[0] <= threads and now[1] <= descriptors
