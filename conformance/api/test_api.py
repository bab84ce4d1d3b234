"""Holds the four public APIs to api.yaml. `make api-test` builds what this reads."""

import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

import listing
import surface_python
import surface_rust

HERE = Path(__file__).parent


def printed_by(*command: str | Path, folder: Path = HERE) -> set[str]:
    return set(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout.split())


SURFACES: dict[str, Callable[[], set[str]]] = {
    "rust": cache(surface_rust.names),
    "python": cache(surface_python.names),
    "node": cache(lambda: printed_by("node", "surface.mjs")),
    "go": cache(lambda: printed_by("go", "run", HERE / "surface.go", folder=HERE.parents[1] / "bindings-go")),
}
each_language = pytest.mark.parametrize("language", SURFACES)


@each_language
def test_the_language_has_exactly_the_listed_names(language: str) -> None:
    if faults := listing.faults(listing.read(), language, SURFACES[language]()):
        pytest.fail("\n".join(faults), pytrace=False)


def new_faults(changed: listing.Listing, language: str) -> list[str]:
    surface = SURFACES[language]()
    known = listing.faults(listing.read(), language, surface)
    return [fault for fault in listing.faults(changed, language, surface) if fault not in known]


@pytest.mark.parametrize(
    ("language", "names"),
    [
        ("rust", ["ConsulSource.retry_limit", "Reader.get_url", "Reason.TimedOut"]),
        ("python", ["ConfigErrorReason.TIMED_OUT", "ConsulSource.new(retry_limit)", "Reader.get_url"]),
        ("node", ["ConfigErrorReason.TIMED_OUT", "ConsulSource.new(retryLimit)", "Reader.getUrl"]),
        ("go", ["ConsulSource.WithRetryLimit", "Reader.GetUrl", "ReasonTimedOut"]),
    ],
)
def test_a_name_that_only_the_list_has_is_missing(language: str, names: list[str]) -> None:
    changed = listing.read()
    changed["types"]["Reader"].append("get_url")
    changed["types"]["ConsulSource"].append("new(retry_limit)")
    changed["types"]["ConfigErrorReason"].append("TIMED_OUT")
    assert [fault.partition(",")[0] for fault in new_faults(changed, language)] == [f"missing: {n}" for n in names]


@each_language
def test_a_name_that_only_the_language_has_is_extra(language: str) -> None:
    changed = listing.read()
    changed["types"]["Config"].remove("reload")
    assert [fault.lower() for fault in new_faults(changed, language)] == ["extra: config.reload"]


@each_language
def test_an_exception_must_apply_and_give_its_reason(language: str) -> None:
    changed = listing.read()
    changed["exceptions"].append({language: {"adds": ["Gone"], "lacks": ["Absent"]}})
    reasons = [fault.partition(":")[0] for fault in new_faults(changed, language)]
    assert reasons == ["an exception gives no reason", "stale exception", "stale exception"]
