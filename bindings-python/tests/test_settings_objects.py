"""Settings where Python's own objects meet them: nested classes, typed overrides, listed keys and copies."""

import os
import pickle
import subprocess
import sys
import uuid
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field, HttpUrl, RootModel, Secret, SecretBytes, SecretStr, field_validator
from pydantic_settings import BaseSettings

from dagstack.config import Config, ConfigError, JsonSchema


class Access(Enum):
    READ = "Read"
    WRITE_ALL = "WriteAll"


@dataclass
class Pool:
    size: int = 5
    idle: timedelta = timedelta(seconds=1)


class Database(BaseModel):
    host: str = Field("localhost", alias="server")
    port: int = 1
    code: SecretStr = SecretStr("")


class Scaled(BaseModel):
    count: int = 1

    @field_validator("count")
    @classmethod
    def scale(cls, count: int) -> int:
        return count * 1000


class Service(BaseModel):
    wait: timedelta = timedelta(days=1)
    access: Access = Access.READ
    code: SecretStr = SecretStr("")
    raw: SecretBytes = SecretBytes(b"")
    pin: Secret[int] | None = None
    home: HttpUrl | None = None
    root: Path = Path("/srv")
    price: Decimal = Decimal(1)
    address: IPv4Address | None = None
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    roles: frozenset[Access] = frozenset()
    limits: dict[Access, timedelta] = {}
    ports: RootModel[list[int]] | None = None
    db: Database = Database()
    pools: list[Pool] = []
    scaled: Scaled = Scaled(count=5)
    unchecked: int = None  # type: ignore[assignment]


def load(schema: Any, **env: str) -> Config:
    return Config.load(schema=schema, env_prefix="APP_", env=env)


@pytest.mark.parametrize(
    ("name", "value"),
    {
        "wait": timedelta(seconds=-1.5),
        "access": Access.WRITE_ALL,
        "code": SecretStr("1234"),
        "raw": SecretBytes(b"1234"),
        "pin": Secret[int](1234),
        "home": HttpUrl("https://example.com/a"),
        "root": Path("/tmp"),
        "price": Decimal("1.10"),
        "address": IPv4Address("127.0.0.1"),
        "id": uuid.UUID(int=1),
        "roles": frozenset(Access),
        "limits": {Access.READ: timedelta(microseconds=1)},
        "ports": RootModel[list[int]]([1]),
        "db": Database(server="a", code=SecretStr("1234")),
        "pools": [Pool(idle=timedelta(hours=1))],
    }.items(),
)
def test_an_override_takes_the_field_s_own_type(name: str, value: object) -> None:
    config = load(Service, APP_DB__PORT="2")
    with config.override({name: value}):
        assert getattr(config.settings(), name) == value
        assert "1234" not in str(config.snapshot() | {"id": None})
    config.set(name, value)
    assert getattr(config.settings(), name) == value


def test_a_secret_that_is_set_is_masked_under_any_key() -> None:
    config = Config({"name": "shop"})
    config.set("name", SecretStr("hunter2"))
    config.set("more", {"items": [SecretStr("hunter2"), "plain"]})
    for each in config, Config(config.view()), pickle.loads(pickle.dumps(config)):
        assert each.get("name") == "hunter2"
        assert "hunter2" not in f"{each.snapshot()} {each.explain('name')}"
    assert config.snapshot() == {"name": "[MASKED]", "more": {"items": ["[MASKED]", "plain"]}}
    with pytest.raises(ConfigError, match="a key of type SecretStr"):
        config.set("more", {SecretStr("hunter2"): 1})


def test_a_model_that_contains_itself_is_refused() -> None:
    pool: Any = Pool()
    pool.size = pool
    with pytest.raises(ConfigError, match="contains itself"):
        Config({}).set("pool", pool)


def test_variables_find_the_keys_that_a_dict_lists() -> None:
    class Limits(BaseModel):
        by_enum: dict[Access, Pool] = {Access.READ: Pool(size=1)}
        by_word: dict[Literal["Read", "WriteAll"], int]

    settings = load(Limits, APP_BY_ENUM__WRITE_ALL__SIZE="2", APP_BY_WORD_READ="3").settings()
    assert settings == Limits(by_enum={Access.READ: Pool(size=1), Access.WRITE_ALL: Pool(size=2)}, by_word={"Read": 3})
    with pytest.raises(ConfigError, match="required; set APP_BY_WORD"):
        load(Limits)


@pytest.mark.parametrize("own_file", [".env", "cache.env"])
def test_a_nested_base_settings_class_follows_its_env_file(
    own_file: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    class Cache(BaseSettings, env_prefix="cache_one_", env_file=own_file, env_nested_delimiter="__", extra="ignore"):
        host: str = "localhost"
        code: SecretStr
        pool: Pool = Pool()

    class Outer(BaseSettings, env_prefix="APP_", env_file=".env"):
        cache: Cache = Field(default_factory=Cache)
        fixed: Cache = Field(default_factory=lambda: Cache(host="fixed"))

    monkeypatch.chdir(tmp_path)
    Path(own_file).write_text("CACHE_ONE_HOST=a\nCACHE_ONE_CODE=1234\nCACHE_ONE_POOL__SIZE=1\n")
    config = Config.load(schema=Outer)
    assert (config.settings().cache.host, config.settings().fixed.host) == ("a", "fixed")
    assert (config.get("cache.host"), config.snapshot()["cache"]["code"]) == ("a", "[MASKED]")
    Path(own_file).write_text("CACHE_ONE_CODE=5678\nCACHE_ONE_POOL__SIZE=2\n")
    config.reload()
    cache = config.settings().cache
    assert (cache.host, cache.code.get_secret_value(), cache.pool.size) == ("localhost", "5678", 2)
    assert config.get_int("cache.pool.size") == 2
    Path(own_file).write_text("")
    with pytest.raises(ConfigError, match=r"cache\.code"):
        config.reload()


def test_one_variable_sets_each_field_that_names_it() -> None:
    class Inner(BaseSettings):
        shop_port: int = 1

    class Outer(BaseSettings):
        shop_port: int = 1
        first: Inner = Field(default_factory=Inner)
        second: Inner

    config = Config.load(schema=Outer, env=(env := {"SHOP_PORT": "2"}))
    env["SHOP_PORT"] = "3"
    config.reload()
    assert config.settings().model_dump() == {"shop_port": 3, "first": {"shop_port": 3}, "second": {"shop_port": 3}}


class Existing(BaseSettings, env_prefix="SHOP_"):
    port: int = 1


def test_a_copy_has_the_same_settings() -> None:
    config = load(Service, APP_CODE="1234", APP_DB__PORT="2", APP_PRICE="1.10", APP_ROLES="Read")
    for copy in Config(config.view()), pickle.loads(pickle.dumps(config)):
        assert copy.settings() == config.settings()
        assert copy.settings().model_fields_set == config.settings().model_fields_set
        assert copy.snapshot() == config.snapshot()
        with pytest.raises(ConfigError, match="reload_rejected"):
            copy.set("wait", "soon")
        copy.set("db.port", 3)
        assert (copy.settings().db.port, config.settings().db.port) == (3, 2)


def test_a_json_schema_is_pickled_with_its_config() -> None:
    schema = JsonSchema({"type": "object", "properties": {"port": {"type": "integer"}, "n": {"default": 1}}})
    assert pickle.loads(pickle.dumps(load(schema, APP_PORT="2"))).settings() == {"port": 2, "n": 1}


def test_a_new_process_gets_the_settings_and_reads_no_variable() -> None:
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).settings())"
    env = os.environ | {"SHOP_PORT": "3", "PYTHONPATH": os.pathsep.join(sys.path)}
    pickled = pickle.dumps(Config.load(schema=Existing, env={}))
    assert subprocess.check_output([sys.executable, "-c", program], input=pickled, env=env).strip() == b"port=1"
