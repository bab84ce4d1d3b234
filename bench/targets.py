"""What a row must reach, and how its samples compare with that."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median, quantiles

from measures import Unit

# By entrant's name, one for each round. Ours come first.
Samples = dict[str, list[float]]


@dataclass(frozen=True)
class Comparison:
    against: str
    result: str
    target: str
    verdict: str


Target = Callable[[Samples, Unit], Comparison]


def faster(times: float | None = None, than: str = "", *, ignoring: str = "") -> Target:
    """Their figure over ours. Without `than`, the best of the others; without `times`, only for the record."""

    def compare(samples: Samples, unit: Unit) -> Comparison:
        ours, *others = samples
        rival = than or min((name for name in others if name != ignoring), key=lambda name: median(samples[name]))
        ratios = [theirs / own for own, theirs in zip(samples[ours], samples[rival], strict=False)]
        result = spread(ratios, lambda ratio: f"{figure(ratio)}x", "as fast")
        if times is None:
            return Comparison(rival, result, "", "")
        return Comparison(rival, result, f"≥ {times:g}x", verdict(ratios, lambda ratio: ratio >= times))

    return compare


def within(times: float, of: str) -> Target:
    """Our figure over theirs."""

    def compare(samples: Samples, unit: Unit) -> Comparison:
        ratios = [own / theirs for own, theirs in zip(next(iter(samples.values())), samples[of], strict=False)]
        result = spread(ratios, lambda ratio: f"{figure(ratio)}x", "the cost")
        return Comparison(of, result, f"≤ {times:g}x", verdict(ratios, lambda ratio: ratio <= times))

    return compare


def at_most(limit: float, above: str = "") -> Target:
    """Our figure, or what it adds to another's."""

    def compare(samples: Samples, unit: Unit) -> Comparison:
        values = next(iter(samples.values()))
        if above:
            values = [own - theirs for own, theirs in zip(values, samples[above], strict=False)]
        result = spread(values, lambda value: quantity(value, unit), "more" if above else "")
        return Comparison(above, result, f"≤ {quantity(limit, unit)}", verdict(values, lambda value: value <= limit))

    return compare


def quartiles(values: list[float]) -> list[float]:
    return quantiles(values, method="inclusive") if len(values) > 1 else values * 3


def verdict(values: list[float], holds: Callable[[float], bool]) -> str:
    low, middle, high = map(holds, quartiles(values))
    return ("met" if middle else "**missed**") + ("" if low == high else ", narrowly")


def spread(values: list[float], show: Callable[[float], str], suffix: str) -> str:
    low, middle, high = map(show, quartiles(values))
    return " ".join(filter(None, [middle, suffix, f"({low} to {high})" if low != high else ""]))


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def quantity(value: float, unit: Unit) -> str:
    match unit:
        case "seconds":
            scales = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
            scale, name = next((step for step in scales if abs(value) >= step[0]), (1e-9, "ns"))
            return f"{figure(value / scale)} {name}"
        case "bytes":
            return f"{value / 1e6:.2f} MB"
        case "share":
            return f"{value:.3%}"
        case "count":
            return figure(value)
