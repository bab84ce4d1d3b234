"""Holds the example to the same settings as pydantic-settings gives, in no more lines."""

from pathlib import Path

import shop
import shop_compared


def lines(file: str) -> int:
    return sum(1 for line in Path(file).read_text().splitlines() if line.strip())


def test_both_have_the_same_settings() -> None:
    assert shop.config.settings().model_dump() == shop_compared.get_settings().model_dump()


def test_ours_takes_no_more_lines() -> None:
    assert lines(shop.__file__) <= lines(shop_compared.__file__)
