"""The results as text for a terminal, and as the tables of docs/performance.md."""

import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import call_table
from libraries import LANGUAGES, PEERS, ROOT, toolchains
from rows import Row
from targets import Comparison, Samples, quantity

PAGE = ROOT / "docs" / "performance.md"
BEGIN, END = "<!-- Written by `make bench-docs`. -->", "<!-- End of what `make bench-docs` writes. -->"


@dataclass(frozen=True)
class Result:
    row: Row
    samples: Samples
    # Why there are no samples.
    failure: str = ""

    def figure(self, name: str) -> str:
        return quantity(median(self.samples[name]), self.row.measure.unit)

    def figures(self, names: Iterable[str]) -> str:
        return ", ".join(f"{name} {self.figure(name)}" for name in names)

    def comparisons(self) -> list[Comparison]:
        if self.failure:
            return []
        return [target(self.samples, self.row.measure.unit) for target in self.row.targets]


def as_text(result: Result, *, figures: bool) -> str:
    name = f"{result.row.language} {result.row.name}"
    if result.failure:
        return f"{name}: FAILED: {result.failure}"
    if not figures:
        return f"{name}: ok"
    lines = [f"{name}: {result.figures(result.samples)}"]
    for one in result.comparisons():
        verdict = one.verdict.replace("**missed**", "MISSED")
        lines.append(f"    {verdict:<17}{one.target:<11}{one.result}{one.against and ' against '}{one.against}")
    return "\n".join(lines)


def summary(results: Sequence[Result]) -> str:
    verdicts = [one.verdict for result in results for one in result.comparisons() if one.target]
    met = f"{sum(verdict.startswith('met') for verdict in verdicts)} of {len(verdicts)} targets are met."
    failed = sum(bool(result.failure) for result in results)
    return f"{met} **{failed} of {len(results)} rows failed**, and are not counted." if failed else met


def write_page(results: Sequence[Result], timings: Sequence[call_table.Timing]) -> None:
    parts = [f"Measured on {machine()}, with {toolchains()}. {summary(results)}"]
    for language, title in LANGUAGES.items():
        lines = [line for result in results if result.row.language == language for line in table_lines(result)]
        parts += [f"### {title}", table(["Work", "Ours", "Against", "Result", "Target", "Verdict", "Others"], lines)]
    header, *lines = call_table.table_lines(timings, list(PEERS))
    parts += ["### Every call", f"{call_table.LEGEND} {call_table.summary(timings)}", table(header, lines)]
    used = {entrant.library: None for result in results if not result.failure for entrant in result.row.entrants}
    peers = sorted((peer for peer in used if peer.package), key=lambda peer: list(LANGUAGES).index(peer.language))
    notes = [[LANGUAGES[peer.language], peer.label, peer.version(), peer.note] for peer in peers]
    parts += ["### Peers", table(["Language", "Library", "Version", "How it is used, and what it leaves out"], notes)]
    page = PAGE.read_text(encoding="utf-8")
    written = "\n\n".join([BEGIN, *parts, ""])
    PAGE.write_text(page[: page.index(BEGIN)] + written + page[page.index(END) :], encoding="utf-8")


def table_lines(result: Result) -> Iterable[list[str]]:
    if result.failure:
        yield [result.row.title, "", "", "", "", "**failed**", ""]
        return
    ours, *others = result.samples
    comparisons = result.comparisons() or [Comparison("", "", "", "")]
    rest = result.figures(name for name in others if all(name != one.against for one in comparisons))
    title, figure = result.row.title, result.figure(ours)
    for one in comparisons:
        against = result.figures([one.against]) if one.against else ""
        yield [title, figure, against, one.result, one.target, one.verdict, rest]
        title = figure = rest = ""


def table(header: list[str], lines: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in [header, *lines])
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "a processor")
    kind = "virtual cores" if any("hypervisor" in line for line in lines) else "cores"
    system = f"{platform.system()} {platform.machine()}, {' '.join(platform.libc_ver())}"
    return f"{len(os.sched_getaffinity(0))} {kind} of {model} ({system})"
