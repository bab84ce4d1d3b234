"""The rows for one typed object of 30 fields, from a schema's defaults, a `.env` file and variables."""

from collections.abc import Iterator
from typing import Any

import libraries as lib
import measures
from entrant import Entrant
from inputs import Input
from libraries import OURS, Library
from rows import Inputs, Row
from targets import faster, within

# By kind: how many fields there are, and their default. Each language's adapters declare the same fields.
KINDS: dict[str, tuple[int, Any]] = {"text": (10, "default"), "count": (10, 1), "ratio": (5, 0.5), "flag": (5, False)}
FIELDS = {f"{kind}_{number}": default for kind, (count, default) in KINDS.items() for number in range(count)}

DATACLASS = Library("python", "ours_dataclass", "ours, a dataclass", substitutes=True)
MODEL = Library("python", "ours_model", "ours, a pydantic model", substitutes=True)
BASE_SETTINGS = Library("python", "base_settings", "pydantic-settings, 30 fields", "pydantic-settings")
NODE = Library("node", "settings-ours", "ours", substitutes=True)
NESTJS = Library(
    "node",
    "settings-nestjs",
    "@nestjs/config",
    "@nestjs/config",
    "With zod. Its import takes in @nestjs/common; no Nest application is started",
)
DOTENV = Library("node", "settings-dotenv", "dotenv + zod", "dotenv", "No origins, masking or later changes")


def thirty_fields() -> Input:
    """Half of the fields are in `.env`. A sixth are variables, of which some override that file."""

    def given(name: str, offset: int) -> Any:
        kind, number = name.split("_")
        count = offset + int(number)
        return {"text": f"value-{count}", "count": count, "ratio": count + 0.25, "flag": True}[kind]

    def as_variables(values: dict[str, Any]) -> dict[str, str]:
        return {name.upper(): str(value).lower() for name, value in values.items()}

    in_file = {name: given(name, 100) for name in list(FIELDS)[::2]}
    in_process = {name: given(name, 200) for name in ("text_1", "count_0", "count_1", "ratio_0", "flag_0")}
    text = "".join(f"{name}={value}\n" for name, value in as_variables(in_file).items())
    settings = FIELDS | in_file | in_process
    answers = {"start": settings["count_0"], "settings": settings, "settings-repeat": settings}
    return Input((), "count_0", answers, {".env": text}, as_variables(in_process))


def settings_rows(given: Inputs) -> Iterator[Row]:
    fields = thirty_fields()
    for ours, kind, sooner in ((DATACLASS, "dataclass", 5), (MODEL, "model", 1.2)):
        starts = [Entrant(library, "start", fields) for library in (ours, BASE_SETTINGS)]
        yield Row(
            f"settings/start-{kind}", f"Start, 30 settings in a {kind}", measures.start_time, starts, [faster(sooner)]
        )
        again = [Entrant(library, "settings", fields) for library in (ours, BASE_SETTINGS)]
        yield Row(
            f"settings/warm-{kind}", f"Make 30 settings again, in a {kind}", measures.warm_time, again, [faster(10)]
        )

    starts = [Entrant(library, "start", fields) for library in (NODE, NESTJS, DOTENV)]
    targets = [faster(2, NESTJS.label), faster(1, DOTENV.label)]
    yield Row("settings/start", "Start, 30 settings", measures.start_time, starts, targets)

    again = [Entrant(library, "settings", fields) for library in (OURS["go"], lib.VIPER)]
    yield Row("settings/warm", "Make 30 settings again", measures.warm_time, again, [faster(3)])

    for library in (MODEL, NODE, OURS["go"]):
        section = Entrant(OURS[library.language], "section", given.small, "our section")
        entrants = [Entrant(library, "settings-repeat", fields), section]
        targets = [within(1, of=section.name)]
        yield Row("settings/repeat", "Repeated `settings()`", measures.warm_time, entrants, targets)
