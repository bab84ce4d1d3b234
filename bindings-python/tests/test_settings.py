"""A schema at the load: what dataclasses, pydantic models and pydantic-settings classes add to the shared cases."""

import gc
import itertools
import logging
import os
import subprocess
import sys
import uuid
import weakref
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal, Optional

import pytest
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    PostgresDsn,
    SecretStr,
    field_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_settings import BaseSettings, SettingsConfigDict

from dagstack.config import ByteSize, Config, ConfigError


def load(schema: Any, **env: str) -> Config:
    return Config.load(schema=schema, env_prefix="APP_", env=env)


class Level(Enum):
    INFO = "info"
    DEBUG = "debug"


@dataclass(frozen=True)
class Pool:
    size: int = 5
    idle: timedelta = timedelta(seconds=1.5)

    def __post_init__(self) -> None:
        if self.size < 1:
            raise ValueError("size must be at least 1")


@dataclass
class Plain:
    pool: Pool
    name: str = "shop"
    level: Level = Level.INFO
    mode: Literal["a", "b"] = "a"
    root: Path | None = Path("/srv")
    ports: tuple[int, ...] = (80,)
    tags: frozenset[str] = frozenset()
    replicas: list[Pool] = field(default_factory=list)
    by_zone: dict[str, Pool] = field(default_factory=dict)
    spare: Pool = Pool(size=9)
    limit: ByteSize = 1024
    ratio: Optional[float] = None  # noqa: UP045
    code: str = field(default="", metadata={"secret": True})


def test_a_dataclass_gets_its_own_types() -> None:
    settings = load(
        Plain,
        APP_LEVEL="debug",
        APP_ROOT="/tmp",
        APP_PORTS="1,2",
        APP_TAGS="a,b",
        APP_REPLICAS='[{"size": 2}]',
        APP_BY_ZONE__EU__IDLE="2s",
        APP_SPARE__IDLE="1s",
        APP_LIMIT="2KiB",
        APP_RATIO="1",
    ).settings()
    assert settings == Plain(
        pool=Pool(),
        level=Level.DEBUG,
        root=Path("/tmp"),
        ports=(1, 2),
        tags=frozenset("ab"),
        replicas=[Pool(size=2)],
        by_zone={"eu": Pool(idle=timedelta(seconds=2))},
        spare=Pool(size=9, idle=timedelta(seconds=1)),
        limit=2048,
        ratio=1.0,
    )


def test_getters_see_a_dataclass_s_defaults_and_its_secret_is_masked() -> None:
    config = load(Plain, APP_CODE="1234", APP_ROOT="")
    assert config.settings() == Plain(pool=Pool(), code="1234")
    assert config.get_duration("pool.idle") == timedelta(seconds=1.5)
    assert [config.get(path) for path in ("level", "root", "spare.size")] == ["info", "/srv", 9]
    assert config.snapshot()["code"] == "[MASKED]"


def test_post_init_refuses_at_its_own_path() -> None:
    with pytest.raises(ConfigError, match="at least 1") as raised:
        load(Plain, APP_REPLICAS='[{}, {"size": 0}]')
    assert raised.value.path == "replicas[1]"


def test_a_plain_dataclass_imports_neither_pydantic_nor_typing() -> None:
    program = """
import sys
from dataclasses import dataclass
before = set(sys.modules)
from dagstack.config import Config
@dataclass
class Settings:
    port: int = 1
    hosts: list[str] | None = None
print(Config.load(schema=Settings, env_prefix="APP_").settings())
print([name for name in ("pydantic", "typing") if name in set(sys.modules) - before])
"""
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"APP_PORT": "2"}, text=True)
    assert output == "Settings(port=2, hosts=None)\n[]\n"


def test_a_dataclass_may_name_itself() -> None:
    @dataclass
    class Node:
        name: str = ""
        pin: str = field(default="", metadata={"secret": True})
        next: "Node | None" = None

    config = load(Node, APP_NEXT='{"next": {"name": "c", "pin": "1234"}}')
    assert config.settings() == Node(next=Node(next=Node("c", "1234")))
    assert "1234" not in str(config.snapshot())


def test_a_dataclass_with_a_constraint_goes_to_pydantic() -> None:
    @dataclass
    class Limited:
        port: Annotated[int, Field(le=10)] = 1
        code: str = field(default="1234", metadata={"secret": True})

    assert load(Limited, APP_PORT="2").snapshot() == {"port": "2", "code": "[MASKED]"}
    with pytest.raises(ConfigError, match=r"APP_PORT.*less than or equal to 10"):
        load(Limited, APP_PORT="11")


class Service(BaseModel):
    dsn: HttpUrl | None = None
    home: HttpUrl = HttpUrl("https://example.com/")
    code: SecretStr | None = None
    codes: list[SecretStr] = []
    database: PostgresDsn | None = Field(None, validation_alias=AliasChoices("DATABASE_URL", "PG_URL"))
    unchecked: int = None  # type: ignore[assignment]
    steps: Annotated[list[str], BeforeValidator(lambda text: text.split(";"))] = []


def test_an_empty_variable_leaves_a_url_unset(tmp_path: Path) -> None:
    (file := tmp_path / "app.yaml").write_text("dsn: ${SENTRY_DSN:-}\n")
    config = Config.load(file, schema=Service, env_prefix="APP_", env={"APP_HOME": ""})
    assert config.settings() == Service()
    assert config.settings().model_fields_set == set()
    assert config.get("home") == "https://example.com/"


def test_secret_str_is_masked_and_kept_out_of_errors() -> None:
    config = load(Service, APP_CODE="1234", APP_CODES="5678,9")
    assert config.settings().code.get_secret_value() == "1234"
    assert (config.snapshot()["code"], config.snapshot()["codes"]) == ("[MASKED]", ["[MASKED]"] * 2)


def test_a_validator_that_splits_text_gets_it_whole() -> None:
    assert load(Service, APP_STEPS="a,b;c").settings().steps == ["a,b", "c"]


@pytest.mark.parametrize(
    ("env", "host"),
    [
        ({"PG_URL": "postgres://b/x"}, "b"),
        ({"database_url": "postgres://a/x", "PG_URL": "postgres://b/x"}, "a"),
        ({"DATABASE_URL": "postgres://a/x", "APP_DATABASE_URL": "postgres://c/x"}, "c"),
    ],
)
def test_an_alias_is_a_variable_with_no_prefix(env: dict[str, str], host: str) -> None:
    assert str(load(Service, **env).settings().database) == f"postgres://{host}/x"


def test_a_missing_field_names_its_alias() -> None:
    class Aliased(BaseModel):
        url: str = Field(alias="DATABASE_URL")

    with pytest.raises(ConfigError, match="required; set DATABASE_URL"):
        load(Aliased)


def test_a_higher_layer_wins_under_any_name_of_a_field(tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    class Camel(BaseModel):
        model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
        pool_size: int = 1
        user: str = "app"

    (file := tmp_path / "app.yaml").write_text("pool_size: 2\n")
    with caplog.at_level(logging.WARNING):
        assert Config.load(file, schema=Camel).settings().pool_size == 2
        config = Config.load(file, schema=Camel, env_prefix="APP_", env={"APP_POOL_SIZE": "3", "USER": "root"})
    assert (config.settings(), caplog.messages) == (Camel(pool_size=3), [])
    with config.override({"pool_size": 4}):
        assert config.settings().pool_size == 4


def test_a_default_factory_runs_once_for_each_load() -> None:
    numbers = itertools.count()

    class Inner(BaseModel):
        host: str = "a"
        port: int = 1
        id: uuid.UUID = Field(default_factory=uuid.uuid4)

    class Made(BaseModel):
        number: int = Field(default_factory=lambda: next(numbers))
        inner: Inner = Field(default_factory=Inner)
        other: Inner = Field(default_factory=lambda: Inner(host="b"))

    config = load(Made, APP_OTHER__PORT="2")
    first = config.settings()
    config.set("inner.port", 3)
    assert (config.settings().number, config.get("number"), load(Made).settings().number) == (0, 0, 1)
    assert config.settings().inner.id == first.inner.id == uuid.UUID(config.get("inner.id"))
    assert (first.other.host, first.other.port) == ("b", 2)


def test_a_base_settings_class_brings_its_prefix_and_reads_nothing_itself(monkeypatch: pytest.MonkeyPatch) -> None:
    class Existing(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="shop_")
        port: int = 1
        name: str = "shop"

    monkeypatch.setenv("SHOP_NAME", "of the process")
    settings = Config.load(schema=Existing, env={"SHOP_PORT": "2"}).settings()
    assert (type(settings), settings.port, settings.name) == (Existing, 2, "shop")


def test_a_base_settings_class_brings_its_env_file(tmp_path: Path) -> None:
    class Existing(BaseSettings, env_file=tmp_path / ".env"):
        port: int = 1

    (tmp_path / ".env").write_text("PORT=2\n")
    assert Config.load(schema=Existing, env={}).settings().port == 2


def test_the_process_s_variables_need_not_be_ascii(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("APP_NAME", "café")
    monkeypatch.setenv("ÉTÉ", "1")
    assert Config.load(schema=Plain, env_prefix="APP_").settings().name == "café"


def test_a_copy_of_a_scope_masks_the_schema_s_secrets() -> None:
    class Outer(BaseModel):
        service: Service

    assert Config(load(Outer, APP_SERVICE__CODE="1234").scope("service")).snapshot()["code"] == "[MASKED]"


def test_one_object_is_made_for_each_version() -> None:
    checked: list[int] = []

    class Counted(BaseModel):
        port: int

        @field_validator("port")
        @classmethod
        def count(cls, port: int) -> int:
            checked.append(port)
            return port

    config = load(Counted, APP_PORT="1")
    view = config.view()
    assert config.settings() is view.settings()
    config.reload()
    assert config.settings() is view.settings()
    config.set("port", 2)
    assert (config.settings().port, view.settings().port, checked) == (2, 1, [1, 2])


def test_a_validator_that_crashes_has_refused_the_change() -> None:
    @dataclass
    class Fragile:
        count: int = 1

        def __post_init__(self) -> None:
            self.share = 1 / self.count

    config = load(Fragile)
    with pytest.raises(ConfigError, match="ZeroDivisionError"):
        config.set("count", 0)
    assert config.settings().count == 1


def test_settings_need_a_schema_and_the_whole_configuration() -> None:
    with pytest.raises(ConfigError, match="no schema"):
        Config.load().settings()
    with pytest.raises(ConfigError, match="scope"):
        load(Plain).scope("pool").settings()
    with pytest.raises(TypeError, match="must be a class"):
        load(Plain(Pool()))


def test_settings_that_refer_to_their_config_are_collected() -> None:
    config = load(Plain)
    config.settings().config = config
    alive = weakref.ref(config)
    del config
    gc.collect()
    assert alive() is None


def test_mypy_knows_the_type(tmp_path: Path) -> None:
    program = """
from dataclasses import dataclass
from typing import Any, assert_type
from dagstack.config import Config
@dataclass
class Settings:
    port: int = 1
config = Config.load(schema=Settings)
assert_type(config, Config[Settings])
assert_type(config.view().settings(), Settings)
assert_type(Config.load("a.yaml").settings(), Any)
"""
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", f"--cache-dir={tmp_path}", "-c", program]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout
    assert Config[Plain].load(schema=Plain).settings().name == "shop"
