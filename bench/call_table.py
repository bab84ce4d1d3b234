"""Times each public call in each language at two sizes, and marks what grows too fast or lags behind Rust."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median

from agreement import Agreement
from calls import Call
from entrant import Entrant, Worker
from libraries import LANGUAGES, OURS
from measures import Effort
from shapes import shapes
from targets import figure, quantity

SMALL, LARGE = 100, 10_000
# What caches, deeper paths and larger hash tables may add to a call's growth.
SLACK = 3
# A binding lags if it takes both this many times Rust's time, and this much more.
LAG_TIMES, LAG_SECONDS = 5, 20e-6
ROUNDS = 5
# Of the time that a row gives to a sample, since there are hundreds of cells.
SHARE = 0.25

LEGEND = (
    f"Each cell has the time on about {SMALL} leaves, and on about {LARGE:,}. A call that handles the whole input "
    f"may grow as much as that does, and any other not at all. **Bold** is over {SLACK} times that growth. A † marks "
    f"a binding that takes over {LAG_TIMES} times as long as Rust, and {quantity(LAG_SECONDS, 'seconds')} more."
)


@dataclass
class Timing:
    call: Call
    # By language: on the small input, and on the large.
    seconds: dict[str, tuple[float, float]] = field(default_factory=dict)
    # By language.
    failures: dict[str, str] = field(default_factory=dict)

    def grows_too_fast(self, language: str) -> bool:
        small, large = self.seconds[language]
        return large / small > SLACK * (LARGE / SMALL if self.call.is_linear else 1)

    def lags(self, language: str) -> bool:
        pairs = zip(self.seconds[language], self.seconds.get("rust", ()), strict=False)
        return any(own > max(LAG_TIMES * rust, rust + LAG_SECONDS) for own, rust in pairs)

    def cell(self, language: str) -> str:
        if language not in self.seconds:
            return "**failed**" if language in self.failures else ""
        small, large = self.seconds[language]
        text = f"{quantity(small, 'seconds')} → {quantity(large, 'seconds')}"
        if self.grows_too_fast(language):
            text = f"**{text} ({figure(large / small)}x)**"
        return f"{text} †" if self.lags(language) else text


def time_calls(calls: Sequence[Call], languages: Sequence[str], effort: Effort) -> Iterator[Timing]:
    """One process for each language and size. A failure costs its cell alone, and the processes start again."""
    given = [shapes(size) for size in (SMALL, max(2 * SMALL, LARGE // effort.shrink))]
    with ExitStack() as everything:
        stacks = {language: everything.enter_context(ExitStack()) for language in languages}
        workers: dict[str, list[Worker]] = {}
        for call in calls:
            timing = Timing(call)
            for language in (language for language in languages if language not in call.lacking):
                entrants = [Entrant(OURS[language], f"call:{call.name}", one, in_memory=True) for one in given]
                try:
                    if language in workers:
                        for worker in workers[language]:
                            worker.ask(f"work call:{call.name}")
                    else:
                        workers[language] = [stacks[language].enter_context(one.worker()) for one in entrants]
                    timing.seconds[language] = time_both(workers[language], effort)
                    for entrant, worker in zip(entrants, workers[language], strict=True):
                        Agreement().check(entrant, worker.ask("answer"))
                except Exception as error:
                    timing.failures[language] = f"{type(error).__name__}: {error}"
                    timing.seconds.pop(language, None)
                    workers.pop(language, None)
                    stacks[language].close()
            yield timing


def time_both(workers: Sequence[Worker], effort: Effort) -> tuple[float, float]:
    """The sizes take turns, as a row's entrants do."""
    each = SHARE * effort.sample_seconds
    steps = [worker.warm_up(3 * each, each) for worker in workers]
    rounds = [
        [worker.seconds(count) / count for worker, count in zip(workers, steps, strict=True)]
        for _ in range(min(ROUNDS, effort.most_rounds))
    ]
    small, large = map(median, zip(*rounds, strict=True))
    return small, large


def as_text(timing: Timing, *, figures: bool) -> str:
    cells = [f"{language} {timing.cell(language) if figures else 'ok'}" for language in timing.seconds]
    cells += [f"{language} FAILED: {failure}" for language, failure in timing.failures.items()]
    return f"calls/{timing.call.name}: {'; '.join(cells)}"


def summary(timings: Sequence[Timing]) -> str:
    growing = sum(any(map(timing.grows_too_fast, timing.seconds)) for timing in timings)
    lagging = sum(any(map(timing.lags, timing.seconds)) for timing in timings)
    return f"Of {len(timings)} uses, {growing} grow faster than they should, and {lagging} lag in some binding."


def table_lines(timings: Sequence[Timing], languages: Sequence[str]) -> Iterator[list[str]]:
    yield ["Call", "May grow", *(LANGUAGES[language] for language in languages)]
    for timing in timings:
        call, comma, use = timing.call.name.partition(",")
        growth = f"{LARGE // SMALL}x" if timing.call.is_linear else ""
        yield [f"`{call.replace(' and ', '` and `')}`{comma}{use}", growth, *map(timing.cell, languages)]
