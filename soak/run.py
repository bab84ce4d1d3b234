"""Runs the three programs side by side, and fails unless their memory, threads and descriptors stay flat."""

import argparse
import os
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = {
    "python": [sys.executable, str(HERE / "program.py")],
    # V8 would otherwise spend minutes growing its young generation.
    "node": ["node", "--expose-gc", "--max-semi-space-size=1", str(HERE / "program.mjs")],
    "go": [str(HERE.parent / ".build/bin/soak-go")],
}
SHARE_OF_A_CORE = 0.1
SECONDS_FOR_A_ROUND = 120
ROUNDS_BETWEEN_COLLECTIONS = 5
FEWEST_SAMPLES = 30
# Go adds a thread to its pool now and then, and never ends one.
ALLOWED_GROWTH = {"KiB": 1024, "threads": 2, "descriptors": 0}
# The command that plants each, and the rounds from one to the next.
LEAKS = {"memory": ("hold-closed", 1), "threads": ("hold-open", 100)}
# glibc's caches for each thread take thousands of rounds to fill, which would look like a leak.
VARIABLES = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"}


class Failure(Exception):
    """A program gave a wrong value, crashed or hung."""


@dataclass
class Program:
    """Does what each line of its input says, and answers `done`."""

    process: subprocess.Popen[bytes]

    def ask(self, command: str) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{command}\n".encode())
        if not select.select([self.process.stdout], [], [], SECONDS_FOR_A_ROUND)[0]:
            raise Failure(f"no answer to '{command}' in {SECONDS_FOR_A_ROUND} s")
        if self.process.stdout.readline() != b"done\n":
            raise Failure(f"'{command}' failed")

    def finish(self) -> None:
        self.process.communicate(timeout=SECONDS_FOR_A_ROUND)
        if self.process.returncode != 0:
            raise Failure(f"it exited with {self.process.returncode}")

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def usage(self) -> dict[str, int]:
        folder = Path(f"/proc/{self.process.pid}")
        # Pages of code come and go with the machine's load, so only the process's own count.
        resident = int((folder / "status").read_text().partition("RssAnon:")[2].split()[0])
        threads, descriptors = (len(os.listdir(folder / kind)) for kind in ("task", "fd"))
        return {"KiB": resident, "threads": threads, "descriptors": descriptors}


def drive(program: Program, seconds: float, leak: str | None) -> list[dict[str, int]]:
    """Return the usage after each forced collection."""
    samples: list[dict[str, int]] = []
    program.ask("round")
    began, spent_before = time.monotonic(), program.processor_seconds()
    while (left := began + seconds - time.monotonic()) > 0:
        for done in range(len(samples) * ROUNDS_BETWEEN_COLLECTIONS, (len(samples) + 1) * ROUNDS_BETWEEN_COLLECTIONS):
            program.ask("round")
            if leak and done % LEAKS[leak][1] == 0:
                program.ask(LEAKS[leak][0])
        program.ask("collect")
        due = began + (program.processor_seconds() - spent_before) / SHARE_OF_A_CORE
        time.sleep(min(max(due - time.monotonic(), 0.02), left))
        samples.append(program.usage())
    program.finish()
    return samples


def judge(samples: list[dict[str, int]]) -> tuple[bool, str]:
    """Compare the last third of the run with the middle one. The first is the warm-up."""
    if len(samples) < FEWEST_SAMPLES:
        return False, f"only {len(samples)} samples: run it for longer"
    third = len(samples) // 3
    is_flat, report = True, f"{len(samples) * ROUNDS_BETWEEN_COLLECTIONS} rounds"
    for unit, allowed in ALLOWED_GROWTH.items():
        before, after = (
            statistics.median_low(sample[unit] for sample in part) for part in (samples[third:-third], samples[-third:])
        )
        is_flat &= after - before <= allowed
        report += f", {before} to {after} {unit}" + (" (GREW)" if after - before > allowed else "")
    return is_flat, report


def soak(name: str, seconds: float, leak: str | None) -> bool:
    with tempfile.TemporaryDirectory(prefix=f"soak-{name}-") as folder:
        shutil.copy(HERE / "app.yaml", Path(folder, "template.yaml"))
        with subprocess.Popen(
            PROGRAMS[name], cwd=folder, env=VARIABLES, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as it:
            try:
                is_flat, report = judge(drive(Program(it), seconds, leak))
            except (Failure, OSError, subprocess.TimeoutExpired) as failure:
                is_flat, report = False, str(failure)
            finally:
                it.kill()
    print(f"{'ok' if is_flat else 'FAILED':6} {name:6} {report}", flush=True)
    return is_flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--leak", choices=LEAKS, help="plant a leak, to see the run fail")
    options = parser.parse_args()
    with ThreadPoolExecutor(len(PROGRAMS)) as pool:
        verdicts = list(pool.map(lambda name: soak(name, options.seconds, options.leak), PROGRAMS))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
