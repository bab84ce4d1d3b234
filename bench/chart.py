"""The chart of docs/performance.md: how many times as fast as the fastest peer, on a logarithmic scale."""

from collections.abc import Iterator, Mapping
from html import escape
from math import log2
from typing import NamedTuple

# Middle tones on no background, which a light page and a dark one both show.
TEXT = "#767b84"
COLOURS = {"Python": "#3b82d6", "Node": "#2f9e58", "Go": "#a468d8", "Rust": "#d9702c"}

WIDTH, TOP, LINE, GAP = 790, 56, 19, 11
LANGUAGES_AT = 236
# The place of 1x, and the length of a doubling.
LEVEL, DOUBLING = 372, 40
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64)


class Bar(NamedTuple):
    language: str
    peer: str
    ratio: float


def draw(groups: Mapping[str, list[Bar]]) -> str:
    title = "Times as fast as the fastest other library"
    height = TOP + sum(LINE * len(bars) + GAP for bars in groups.values())
    parts = [text(0, 16, title, 'font-size="15" font-weight="bold"')]
    for tick in TICKS:
        x, strength = place(tick), 1 if tick == 1 else 0.2
        parts.append(text(x, TOP - 14, f"{tick:g}x", 'text-anchor="middle"'))
        parts.append(f'<path d="M{x} {TOP - 8}V{height - 4}" stroke="{TEXT}" stroke-opacity="{strength}"/>')
    y = TOP
    for work, bars in groups.items():
        parts.append(text(0, y + 12, work, 'font-weight="bold"'))
        for bar in bars:
            parts.extend(bar_at(y, bar))
            y += LINE
        y += GAP
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    style = f'font-family="system-ui, sans-serif" font-size="13" fill="{TEXT}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>'
    return "\n".join([opening, f"<title>{title}</title>", *parts, "</svg>", ""])


def bar_at(y: int, bar: Bar) -> Iterator[str]:
    """A bar goes left from 1x where the peer is faster."""
    left, right = sorted((LEVEL, place(bar.ratio)))
    yield text(LANGUAGES_AT, y + 12, bar.language)
    yield f'<rect x="{left}" y="{y + 1}" width="{max(right - left, 1)}" height="13" fill="{COLOURS[bar.language]}"/>'
    yield text(right + 6, y + 12, f"{float(f'{bar.ratio:.2g}'):g}x {bar.peer}")


def place(ratio: float) -> int:
    """A ratio off the scale stops just past its end."""
    return LEVEL + round(DOUBLING * log2(min(max(ratio, TICKS[0] / 2), TICKS[-1] * 1.1)))


def text(x: int, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}"{attributes and " "}{attributes}>{escape(words)}</text>'
