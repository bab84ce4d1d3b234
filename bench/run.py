"""Runs the benchmark on what `make bench` installed. A wrong value or a crash fails it; a missed target does not."""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import call_table
import listed_calls
import report
from agreement import Agreement
from calls import CALLS
from cloud_rows import cloud_rows
from entrant import Entrant
from instance_rows import instance_rows
from libraries import LANGUAGES, PEERS
from measures import FULL, QUICK, Effort
from rows import Inputs, Row, all_rows
from servers import Servers
from settings_rows import settings_rows
from targets import Samples

FEWEST_ROUNDS = 2


def run_rows(rows: Iterable[Row], effort: Effort) -> Iterator[report.Result]:
    """Whatever goes wrong in a row, or with its servers, fails that row alone."""
    for fixture, neighbours in groupby(rows, lambda row: row.fixture):
        with ExitStack() as stack:
            servers = None
            for row in neighbours:
                try:
                    if servers is None:
                        servers = stack.enter_context(fixture(effort.shrink))
                    result = report.Result(row, take_samples(row, effort, servers))
                    result.comparisons()
                except Exception as error:
                    result = report.Result(row, {}, f"{type(error).__name__}: {error}")
                yield result


def connected(entrant: Entrant, servers: Servers) -> Entrant:
    if not entrant.server:
        return entrant
    return replace(
        entrant, input=replace(entrant.input, environment=entrant.input.environment | servers[entrant.server])
    )


def take_samples(row: Row, effort: Effort, servers: Servers) -> Samples:
    """The entrants take turns, so that whatever slows the machine for a while slows them all."""
    agreement = Agreement()
    samples: Samples = {entrant.name: [] for entrant in row.entrants}
    spent = dict.fromkeys(samples, 0.0)
    with ExitStack() as stack:
        turns = [
            (entrant.name, stack.enter_context(row.measure.prepare(entrant, effort, partial(agreement.check, entrant))))
            for entrant in (connected(entrant, servers) for entrant in row.entrants)
        ]
        for number in range(min(row.measure.rounds, effort.most_rounds)):
            for name, sample in turns if number % 2 == 0 else reversed(turns):
                if number < FEWEST_ROUNDS or spent[name] < effort.seconds_per_entrant:
                    began = time.monotonic()
                    samples[name].append(sample())
                    spent[name] += time.monotonic() - began
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    parser.add_argument("--rows", nargs="*", default=[], metavar="PREFIX", help="such as `read` or `load/large`")
    parser.add_argument("--corpus", type=Path, help="a folder whose `real/` has the real-world files")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="only show that every row runs and agrees")
    mode.add_argument(
        "--write", action="store_true", help="write bench/results.md, and the chart and the misses in docs/"
    )
    options = parser.parse_args()
    if options.write and (options.rows or set(options.languages) != set(LANGUAGES)):
        parser.error("--write needs every row and language")
    if not options.corpus:
        print("Not run: the real-world files, as no corpus was given.")

    effort = QUICK if options.quick else FULL
    given = Inputs.make(options.corpus, effort.shrink)
    every_row = (*all_rows(given), *settings_rows(given), *cloud_rows(), *instance_rows())
    rows = [row for row in every_row if row.language in options.languages]
    libraries = [language for language in PEERS if language in options.languages]
    calls = {f"calls/{call.name}": call for call in CALLS if libraries}
    names = sorted({row.name for row in rows})
    for prefix in options.rows:
        if not any(name.startswith(prefix) for name in (*names, *calls)):
            parser.error(f"no row starts with '{prefix}'; there are {', '.join(names)} and calls/<call>")
    wanted = tuple(options.rows) or ""
    rows = [row for row in rows if row.name.startswith(wanted)]
    chosen = [call for name, call in calls.items() if name.startswith(wanted)]

    began = time.monotonic()
    results = []
    for result in run_rows(rows, effort):
        results.append(result)
        print(report.as_text(result, figures=not options.quick), flush=True)
    failed = sum(bool(result.failure) for result in results)
    print(f"{len(rows) - failed} of {len(rows)} rows ran and agreed, in {time.monotonic() - began:.0f} s.")

    began = time.monotonic()
    timings = []
    for timing in call_table.time_calls(chosen, libraries, effort):
        timings.append(timing)
        print(call_table.as_text(timing, figures=not options.quick), flush=True)
    agreed = sum(not timing.failures for timing in timings)
    print(f"{agreed} of {len(timings)} calls ran and agreed, in {time.monotonic() - began:.0f} s.")
    untimed = listed_calls.untimed(listed_calls.read_listing()) if "python" in libraries else []
    if untimed:
        print(f"FAILED: neither timed nor excused in bench/listed_calls.py: {', '.join(untimed)}")

    if not options.quick:
        print(report.summary(results), call_table.summary(timings))
    if options.write:
        report.write_pages(results, timings)
    return 1 if failed or untimed or agreed < len(timings) else 0


if __name__ == "__main__":
    sys.exit(main())
