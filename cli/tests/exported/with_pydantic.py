"""Requires `check --schema`, given what pydantic exports, to agree with `get_section` on every type and value."""

import json
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AnyUrl, BaseModel, ConfigDict, Field, SecretStr, create_model

from dagstack.config import Config, ConfigError


class Server(BaseModel):
    host: str = "localhost"
    port: int = Field(ge=1, le=65535)


class ClosedServer(Server):
    model_config = ConfigDict(extra="forbid")


class Disk(BaseModel):
    kind: Literal["disk"]
    size: int = Field(gt=0)


class S3(BaseModel):
    kind: Literal["s3"]
    bucket: str


class Tree(BaseModel):
    weight: float
    children: list["Tree"] = []


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"


class Priority(IntEnum):
    LOW = 1
    HIGH = 2


TYPES = [
    *(int, float, bool, str, Any, SecretStr, timedelta, UUID, AnyUrl, Level, Priority),
    *(int | None, str | None, timedelta | None, Server | None, int | str, bool | int, list[int] | str),
    *(Literal["auto"] | int, Literal[1, "auto"], Literal[True]),
    *(Annotated[int, Field(ge=1, le=65535)] | None, Annotated[str, Field(min_length=2, pattern="^[a-z]+$")]),
    *(list[int], list[str | None], list[Server], tuple[str, int], dict[str, int], dict[str, Any]),
    *(Server, ClosedServer, Tree, Disk | S3, Annotated[Disk | S3, Field(discriminator="kind")]),
    date,
]
VALUES = json.loads(Path(__file__).with_name("values.json").read_text())


def is_known_gap(annotation, value):
    """Pydantic reads a number as a timestamp, which the schema that it exports does not say."""
    return annotation is date and value in (0, "0") and value is not False


def accepts(config, path, model):
    try:
        config.get_section(path, model)
    except ConfigError:
        return False
    return True


def main(program):
    disagreements = valid = 0
    with tempfile.TemporaryDirectory() as folder:
        file, schema = Path(folder, "app.json"), Path(folder, "schema.json")
        file.write_text(json.dumps({f"case{at}": {"field": value} for at, value in enumerate(VALUES)}))
        config = Config.load(file)
        for annotation in TYPES:
            model = create_model("Section", field=(annotation, ...))
            schema.write_text(json.dumps(model.model_json_schema()))
            sections = [f"--schema=case{at}={schema}" for at in range(len(VALUES))]
            run = subprocess.run([program, "check", "--json", "-c", file, *sections], stdout=subprocess.PIPE)
            findings = json.loads(run.stdout)["findings"]
            failed = {finding["path"].split(".")[0] for finding in findings if finding["severity"] == "error"}
            for at, value in enumerate(VALUES):
                expected = accepts(config, f"case{at}", model)
                valid += expected
                if expected == (f"case{at}" in failed) and not is_known_gap(annotation, value):
                    disagreements += 1
                    print(f"{annotation}, {value!r}: get_section {'accepts' if expected else 'refuses'} it")
    print(f"pydantic: {len(TYPES) * len(VALUES)} cases, {valid} of them valid, {disagreements} disagreements")
    return 1 if disagreements or not valid else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
