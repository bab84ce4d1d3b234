"""One library at one work on one input, and the process that does it."""

import json
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inputs import Input
from libraries import INSTALLED, Library

REPLY_SECONDS = 120


class BenchmarkError(Exception):
    """A program failed or read a wrong value, so no figure of the row can be trusted."""


@dataclass(frozen=True, eq=False)
class Entrant:
    library: Library
    work: str
    input: Input
    # In place of the library's, where a row compares a library with itself.
    label: str = ""
    # How many of the row's operations one step of the work makes.
    per_step: int = 1
    # Which of the row's servers it uses.
    server: str = ""
    # Its files are where no wait for a disk hides the cost of a write.
    in_memory: bool = False

    @property
    def name(self) -> str:
        return self.label or self.library.label

    @contextmanager
    def staged(self) -> Iterator["Stage"]:
        """A copy of the input, as some works change it."""
        with tempfile.TemporaryDirectory(prefix="bench-", dir="/dev/shm" if self.in_memory else None) as folder:
            layers = self.input.write(Path(folder), substituted=not self.library.substitutes)
            # The caller's variables could configure a library or a runtime.
            environment = {"PATH": os.environ["PATH"], **self.input.environment}
            # Node's `config` looks for its parser from the working directory.
            yield Stage(folder, layers, environment | {"NODE_PATH": str(INSTALLED / "node" / "node_modules")})

    @contextmanager
    def worker(self) -> Iterator["Worker"]:
        with self.staged() as stage:
            command = [*self.library.command("worker"), self.work, *stage.layers]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, cwd=stage.folder, env=stage.environment, stdin=pipe, stdout=pipe) as process:
                try:
                    yield Worker(self.name, process)
                finally:
                    process.kill()


@dataclass(frozen=True)
class Stage:
    folder: str
    layers: list[str]
    environment: dict[str, str]

    def run(self, command: list[str]) -> str:
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise BenchmarkError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout


class Worker:
    """Speaks the protocol of bench/README.md."""

    def __init__(self, name: str, process: subprocess.Popen[bytes]) -> None:
        self.name = name
        self.process = process
        self.reply()

    def ask(self, request: str) -> Any:
        self.send(request)
        return self.reply()

    def send(self, request: str) -> None:
        assert self.process.stdin
        os.write(self.process.stdin.fileno(), f"{request}\n".encode())

    def reply(self) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], REPLY_SECONDS)[0]:
            raise BenchmarkError(f"{self.name} gave no reply in {REPLY_SECONDS} s")
        if not (line := self.process.stdout.readline()):
            raise BenchmarkError(f"{self.name} exited with {self.process.wait()}")
        return json.loads(line)

    def seconds(self, steps: int) -> float:
        return float(self.ask(f"run {steps}")["ns"]) / 1e9

    def warm_up(self, seconds: float, sample_seconds: float) -> int:
        """Gives the number of steps for one sample."""
        # The first step may fill a cache, and so says nothing about the others.
        self.seconds(1)
        steps, spent = 1, self.seconds(1)
        last = spent
        # The steps are set again until the end, as a just-in-time compiler makes them faster.
        while spent < seconds:
            steps = max(1, min(steps * 10, round(steps * sample_seconds / last)))
            last = self.seconds(steps)
            spent += last
        return steps

    def private_bytes(self) -> int:
        """After a collection. Pages of code are left out, as processes share them."""
        self.ask("collect")
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
