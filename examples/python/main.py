"""Reads a three-layer configuration. Usage: python main.py path/to/app-config.yaml"""

import sys

from pydantic import BaseModel

from dagstack.config import Config
from dagstack.config.canonical_json import canonical_json_dumps


class Database(BaseModel):
    host: str
    port: int
    pool_size: int


config = Config.load(sys.argv[1])

database = config.get_section("database", Database)
print(f"database: {database.host}:{database.port}, pool of {database.pool_size}")
print(f"timeout: {config.get_duration('api.timeout').total_seconds():g} s")

origin = config.explain("database.pool_size")
print(f"pool_size comes from line {origin.line}, over {len(origin.overridden)} lower layers")
print(canonical_json_dumps(config.scope("database").snapshot()))
