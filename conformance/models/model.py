"""Prints the export of the model in shared.schema.json, written with pydantic."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, ByteSize, Field, SecretStr

from dagstack.config import export_schema


@dataclass
class Pool:
    size: int = 5
    idle: timedelta = timedelta(milliseconds=250)


class Route(BaseModel):
    weight: int = Field(gt=0)
    next: list["Route"] = []


class Service(BaseModel):
    name: str = Field(min_length=1, description="Shown in logs.")
    port: int = Field(8080, ge=1, le=65535)
    debug: bool = False
    ratio: float = Field(0.5, gt=0)
    mode: Literal["dev", "prod"] = "dev"
    timeout: timedelta = Field(timedelta(seconds=90), le=timedelta(minutes=5))
    max_body: ByteSize = ByteSize(10 * 2**20)
    pin: SecretStr = SecretStr("hunter2")
    workers: int | None = None
    hosts: list[str] = Field(default_factory=lambda: ["a", "b"])
    limits: dict[str, int] = Field(default_factory=dict)
    pool: Pool = Field(default_factory=Pool)
    route: Route | None = None


print(json.dumps(export_schema(Service)))
