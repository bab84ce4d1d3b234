"""A section's field gets a number as the file wrote it."""

import pickle
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BeforeValidator, Field, create_model

from dagstack.config import Config, ConfigError, EnvSource


def read(tmp_path, annotation, text):
    path = tmp_path / "app.yaml"
    path.write_text(f"v: {text}")
    return Config.load(path, watch=False).get_section("", create_model("Section", v=(annotation, ...))).v


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        (Decimal, "1.10", Decimal("1.10")),
        (Decimal, "2.0", Decimal("2.0")),
        (Decimal, "0.1", Decimal("0.1")),
        (Decimal, "0x1F", Decimal(31)),
        (Decimal, "'1.50'", Decimal("1.50")),
        (Decimal, "12345678901234567.89", Decimal("12345678901234567.89")),
        (Decimal, "12345678901234567890123", Decimal(12345678901234567890123)),
        (Decimal, "!!float ${UNSET_NUMBER:-1.10}", Decimal("1.10")),
        (
            Annotated[Decimal, BeforeValidator(lambda it: it)],
            "0.1234567890123456789012",
            Decimal("0.1234567890123456789012"),
        ),
        (Decimal | str, "1.10", Decimal("1.10")),
        (list[Decimal] | None, "[1.10]", [Decimal("1.10")]),
        (Annotated[str, Field(coerce_numbers_to_str=True)], "1.10", "1.10"),
        (int, "18446744073709551615", 2**64 - 1),
        (int, "'-12345678901234567890123'", -12345678901234567890123),
        (str | int, "18446744073709551615", 2**64 - 1),
        (str | int, "'18446744073709551615'", "18446744073709551615"),
        (str | int, "0640", "0640"),
    ],
)
def test_a_field_gets_the_number_that_was_written(tmp_path, annotation, text, expected):
    assert repr(read(tmp_path, annotation, text)) == repr(expected)


@pytest.mark.parametrize("annotation", [int, float, Decimal, int | list[int]])
def test_a_number_with_two_readings_fills_no_numeric_field(tmp_path, annotation):
    with pytest.raises(ConfigError, match="write 0o640 or 640") as raised:
        read(tmp_path, annotation, "0640")
    assert raised.value.reason == "type_mismatch"


@pytest.mark.parametrize("duplicate", [lambda it: pickle.loads(pickle.dumps(it)), lambda it: Config(it.view())])
def test_a_copy_reads_as_its_original_does(tmp_path, duplicate):
    path = tmp_path / "app.yaml"
    path.write_text("key: ${secret:env:PATH}\nmode: 0640\nrates: [1, 0.1234567890123456789012]\ncache: {ttl: 1}")
    copy = duplicate(Config.load(path, watch=False, sources=[EnvSource("APP_", env={"APP_CACHE__MAX_SIZE": "5"})]))
    assert copy.get_int("cache.maxSize") == 5
    assert copy.get_section("rates[1]", Decimal) == Decimal("0.1234567890123456789012")
    with pytest.raises(ConfigError, match="0o640"):
        copy.get_int("mode")
