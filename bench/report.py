"""The results as text for a terminal, as the tables of results.md, and as the summary in docs/performance.md."""

import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import call_table
import chart
from libraries import LANGUAGES, PARSER, PEERS, ROOT, toolchains
from rows import Row
from targets import Comparison, Samples, quantity

PAGE = ROOT / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
TABLES = ROOT / "bench" / "results.md"
BEGIN, END = "<!-- Written by `make bench-docs`. -->", "<!-- End of what `make bench-docs` writes. -->"

# The rows in the chart, by name.
CHARTED = {
    "start/small": "Start with 60 values",
    "start/large": "Start with 10,000 values",
    "load/large": "Load 10,000 values again",
    "live/reload": "Reload one changed layer",
    "read/constant": "Read a value",
    "flags/rollout": "Evaluate a flag",
}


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


def write_pages(results: Sequence[Result], timings: Sequence[call_table.Timing]) -> None:
    measured = f"Measured on {machine()}, with {toolchains()}. {summary(results)}"
    write_summary(results, measured)
    introduction = "`make bench-docs` writes this page. [The benchmark's README](README.md#method) has the method."
    parts = ["# Results", introduction, measured]
    for language, title in LANGUAGES.items():
        lines = [line for result in results if result.row.language == language for line in table_lines(result)]
        parts += [f"## {title}", table(["Work", "Ours", "Against", "Result", "Target", "Verdict", "Others"], lines)]
    header, *lines = call_table.table_lines(timings, list(PEERS))
    parts += ["## Every call", f"{call_table.LEGEND} {call_table.summary(timings)}", table(header, lines)]
    used = {entrant.library: None for result in results if not result.failure for entrant in result.row.entrants}
    peers = sorted((peer for peer in used if peer.package), key=lambda peer: list(LANGUAGES).index(peer.language))
    notes = [[LANGUAGES[peer.language], peer.label, peer.version(), peer.note] for peer in peers]
    parts += ["## Peers", table(["Language", "Library", "Version", "How it is used, and what it leaves out"], notes)]
    TABLES.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def write_summary(results: Sequence[Result], measured: str) -> None:
    CHART.write_text(chart.draw({title: bars(results, name) for name, title in CHARTED.items()}), encoding="utf-8")
    picture = f"![Our speed against the fastest other library in each language]({CHART.name})"
    misses = table(["Where", "Missed", "Result", "Target"], missed_lines(results))
    written = "\n\n".join([BEGIN, picture, measured, "## What misses its target", misses, ""])
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(page[: page.index(BEGIN)] + written + page[page.index(END) :], encoding="utf-8")


def bars(results: Sequence[Result], name: str) -> list[chart.Bar]:
    found = []
    for result in (result for result in results if result.row.name == name and not result.failure):
        ours, *others = result.samples
        peer = min((one for one in others if one != PARSER.label), key=lambda one: median(result.samples[one]))
        ratios = [theirs / own for own, theirs in zip(result.samples[ours], result.samples[peer], strict=False)]
        found.append(chart.Bar(LANGUAGES[result.row.language], peer, median(ratios)))
    return found


def missed_lines(results: Sequence[Result]) -> list[list[str]]:
    """One line for each language's row, without the quartiles."""
    lines = []
    for result in sorted(results, key=lambda result: list(LANGUAGES).index(result.row.language)):
        missed = [one for one in result.comparisons() if "missed" in one.verdict]
        if missed or result.failure:
            figures = "; ".join(map(in_words, missed)) or "**failed**"
            targets = "; ".join(one.target for one in missed)
            lines.append([LANGUAGES[result.row.language], result.row.title, figures, targets])
    return lines


def in_words(one: Comparison) -> str:
    """Such as `0.9x as fast as figment`."""
    figure = one.result.partition(" (")[0]
    link = {"fast": "as", "cost": "of", "more": "than"}.get(figure.rpartition(" ")[2])
    return f"{figure} {link} {one.against}" if link else figure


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
