"""The ways to take a figure. Each prepares an entrant, and gives a function that takes one sample."""

import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import servers
from entrant import Entrant
from libraries import COMMAND_LINE, INSTALLED, ROOT


@dataclass(frozen=True)
class Effort:
    most_rounds: int
    # A library that has used this much of a row sits out its later rounds.
    seconds_per_entrant: float
    sample_seconds: float
    warm_up_seconds: float
    idle_seconds: float
    # Divides the sizes of the large inputs, and the number of loads and drops.
    shrink: int


# The idle time covers one of the watcher's periodic checks.
FULL = Effort(1000, 2.5, 0.02, 0.25, 5.5, 1)
QUICK = Effort(2, 0, 0, 0, 0.05, 50)

# Takes the answer that an entrant gave, and raises if it is wrong.
Check = Callable[[Any], None]
Sample = Callable[[], float]
Unit = Literal["seconds", "bytes", "count", "share"]
Prepare = Callable[[Entrant, Effort, Check], AbstractContextManager[Sample]]


@dataclass(frozen=True)
class Measure:
    unit: Unit
    rounds: int
    prepare: Prepare


def measure(unit: Unit, rounds: int) -> Callable[[Callable[[Entrant, Effort, Check], Iterator[Sample]]], Measure]:
    return lambda prepare: Measure(unit, rounds, contextmanager(prepare))


@measure("seconds", rounds=21)
def warm_time(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    with entrant.worker() as worker:
        steps = worker.warm_up(effort.warm_up_seconds, effort.sample_seconds)
        yield lambda: worker.seconds(steps) / steps / entrant.per_step
        check(worker.ask("answer"))


@measure("count", rounds=21)
def per_second(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """More is better here, so no target that compares costs fits it."""
    with warm_time.prepare(entrant, effort, check) as seconds:
        yield lambda: 1 / seconds()


@measure("seconds", rounds=51)
def latency(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """One step at a time, with a pause between."""
    with entrant.worker() as worker:

        def sample() -> float:
            time.sleep(0.01)
            seconds = worker.seconds(1)
            check(worker.ask("answer"))
            return seconds

        yield sample


@measure("seconds", rounds=21)
def start_time(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """From before the import to after the first read, by the new process's own clock."""
    with entrant.staged() as stage:

        def sample() -> float:
            value, ns = stage.run([*entrant.library.command("start"), entrant.input.probe, *stage.layers]).split()
            check(int(value))
            return int(ns) / 1e9

        yield sample


@measure("seconds", rounds=201)
def process_time(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """From before the process exists until it has exited."""
    with entrant.staged() as stage:
        probe = entrant.input.probe
        files = [argument for layer in stage.layers for argument in ("-c", layer)]
        command = {
            "start": [*entrant.library.command("start"), probe, *stage.layers],
            "get": [str(COMMAND_LINE), "get", probe, *files],
            "check": [str(COMMAND_LINE), "check", *files],
            "check-schema": [str(COMMAND_LINE), "check", "--strict", "--allow-unset", "--schema=schema.json", *files],
            "exec": [*entrant.library.launcher(files), "printenv", probe],
            "nothing": [shutil.which("true") or "true"],
        }[entrant.work]

        def sample() -> float:
            began = time.perf_counter()
            output = stage.run(command)
            seconds = time.perf_counter() - began
            if probe in command:
                check(int(output))
            return seconds

        yield sample


@measure("count", rounds=3)
def allocations(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """Whole allocations in one step, as Go's own `AllocsPerRun` counts them."""
    steps = 10_000
    with entrant.worker() as worker:
        worker.seconds(steps)
        yield lambda: worker.ask(f"run {steps}")["allocations"] // steps / entrant.per_step
        check(worker.ask("answer"))


@measure("bytes", rounds=3)
def memory_added(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """By the first step of a new process, whose result stays alive."""

    def sample() -> float:
        with entrant.worker() as worker:
            before = worker.private_bytes()
            worker.seconds(1)
            added = worker.private_bytes() - before
            check(worker.ask("answer"))
            return added

    yield sample


def memory_kept(*, earlier_runs: int) -> Measure:
    """By a run of 10,000 steps. The first run also grows the runtime's heap to its working size."""

    @measure("bytes", rounds=1)
    def kept(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
        steps = 10_000 // effort.shrink
        with entrant.worker() as worker:
            for _ in range(earlier_runs):
                worker.seconds(steps)

            def sample() -> float:
                before = worker.private_bytes()
                worker.seconds(steps)
                return max(0, worker.private_bytes() - before)

            yield sample
            check(worker.ask("answer"))

    return kept


@measure("share", rounds=1)
def idle_cpu(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """Of one core, for the whole process, after one step has shown that it works."""
    with entrant.worker() as worker:
        worker.seconds(1)
        check(worker.ask("answer"))
        time.sleep(effort.warm_up_seconds)

        def sample() -> float:
            before = worker.cpu_seconds()
            time.sleep(effort.idle_seconds)
            return (worker.cpu_seconds() - before) / effort.idle_seconds

        yield sample


@measure("seconds", rounds=101)
def put_to_callback(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """From before the put is sent until the worker's callback reads the same clock."""
    variables = entrant.input.environment
    key = variables["PREFIX"] + variables["CHANGED"].replace(".", "/")
    with entrant.worker() as worker, servers.connect(variables) as call:
        # A watch may open after its load has returned.
        time.sleep(effort.warm_up_seconds)

        def sample() -> float:
            value = str(time.monotonic_ns())
            put = servers.etcd_pair(key, value)
            worker.send("run 1")
            time.sleep(0.01)
            began = time.monotonic_ns()
            call("POST", "/v3/kv/put", put)
            worker.reply()
            seen, at = worker.ask("answer")
            check(seen == value)
            return float(at - began) / 1e9

        yield sample


@measure("count", rounds=2)
def vault_reads(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """In one step, by Vault's audit log. That slows Vault, so it is on only here."""
    with entrant.worker() as worker:

        def sample() -> float:
            with tempfile.TemporaryDirectory() as folder, servers.connect(entrant.input.environment) as call:
                log = Path(folder) / "audit.log"
                call("PUT", "/v1/sys/audit/bench", {"type": "file", "options": {"file_path": str(log)}})
                worker.seconds(1)
                check(worker.ask("answer"))
                call("DELETE", "/v1/sys/audit/bench")
                entries = [json.loads(line) for line in log.read_text().splitlines()]
            paths = [entry["request"]["path"] for entry in entries if entry["type"] == "request"]
            return sum(path.startswith("secret/") for path in paths)

        yield sample


@measure("bytes", rounds=1)
def server_memory(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """All that is resident, code included."""
    time.sleep(4 * effort.warm_up_seconds)
    status = Path(f"/proc/{entrant.input.environment['PID']}/status")
    yield lambda: int(status.read_text().partition("VmRSS:")[2].split()[0]) * 1024


@measure("bytes", rounds=1)
def package_size(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """Of the one file in dist/ that the entrant's work matches."""
    (package,) = (ROOT / "dist").glob(entrant.work)
    yield lambda: package.stat().st_size


@measure("bytes", rounds=1)
def installed_size(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """Of the one file in the language's installation that the entrant's work matches."""
    (file,) = (INSTALLED / entrant.library.language).glob(entrant.work)
    yield lambda: file.stat().st_size
