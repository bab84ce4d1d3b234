"""The options of a pydantic-settings class that choose its sources, with pydantic-settings as the reference."""

import sys
from pathlib import Path
from typing import Any

import pytest
from pydantic import AliasChoices, BaseModel, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from dagstack.config import Config, InMemorySource, JsonSchema, YamlFileSource, export_schema


class Database(BaseModel):
    host: str = "localhost"


class Mounted(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="mounted_", secrets_dir=["absent", "low", "high #1?"])

    password: SecretStr
    licence: str = "default"
    port: int = 1
    hosts: list[str] = Field(default_factory=list)
    db: Database = Database()
    url: str = Field("default", alias="MOUNTED_DATABASE_URL")
    untouched: str = "default"


@pytest.mark.filterwarnings("ignore:directory")
def test_secrets_dir_fills_fields_below_the_variables(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOUNTED_PORT", "3")
    for name, text in {
        "low/mounted_password": "old",
        "high #1?/MOUNTED_PASSWORD": "canary",
        "low/mounted_licence": " canary ${X}\n\n",
        "low/mounted_port": "2",
        "low/mounted_hosts": '["canary"]',
        "low/mounted_db": '{"host": "canary"}',
        "low/mounted_database_url": "canary",
        "low/untouched": "it lacks the prefix",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    config = Config.load(schema=Mounted)
    assert config.settings().model_dump() == Mounted().model_dump()  # type: ignore[call-arg]
    assert (config.settings().licence, config.settings().port) == ("canary ${X}", 3)
    assert "canary" not in str(config.snapshot())

    Path("app.yaml").write_text("{licence: file, untouched: file, port: 4}")
    for layered in (
        Config.load("app.yaml", schema=Mounted),
        Config.load_from([YamlFileSource("app.yaml")], schema=Mounted),
    ):
        settings = layered.settings()
        assert (settings.untouched, settings.licence, settings.port) == ("file", "canary ${X}", 3)

    (tmp_path / "low/mounted_licence").write_text("rotated")
    config.refresh_secrets()
    assert config.settings().licence == "rotated"


def test_env_ignore_empty_applies_to_plain_strings() -> None:
    class Settings(BaseSettings, env_ignore_empty=True, env_nested_delimiter="__"):
        name: str = "default"
        db: Database = Database()

    settings = Config.load(schema=Settings, env={"NAME": "", "DB__HOST": ""}).settings()
    assert (settings.name, settings.db.host) == ("default", "localhost")


def test_cli_parse_args_reads_the_command_line(monkeypatch: pytest.MonkeyPatch) -> None:
    class Settings(BaseSettings, cli_parse_args=True):
        port: int = 1

    monkeypatch.setattr(sys, "argv", ["shop", "--port", "2"])
    assert Config.load(schema=Settings, env={}).settings().port == 2
    assert Config.load(schema=Settings, env={}, args=[]).settings().port == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("yaml_file", "a.yaml"), ("env_nested_delimiter", "."), ("env_parse_none_str", "None"), ("env_file_depth", 2)],
)
def test_an_option_that_would_be_ignored_is_refused(name: str, value: object) -> None:
    schema = type("Settings", (BaseSettings,), {"model_config": {name: value}})
    with pytest.raises(TypeError, match=f"sets {name}, .* remove it"):
        Config.load(schema=schema, env={})


def test_inherited_custom_sources_are_refused() -> None:
    class Base(BaseSettings):
        @classmethod
        def settings_customise_sources(cls, *_: Any, **__: Any) -> tuple[Any, ...]:
            return ()

    class Settings(Base):
        port: int = 1

    with pytest.raises(TypeError, match="Base defines settings_customise_sources"):
        Config.load(schema=Settings, env={})


def test_a_nested_class_sees_only_the_variables_that_the_load_is_given(monkeypatch: pytest.MonkeyPatch) -> None:
    class Cache(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="CACHE_")
        host: str = "localhost"
        folder: Path = Path("cache")
        note: str | None = None

    class Settings(BaseSettings):
        cache: Cache = Field(default_factory=Cache)

    expected = Cache(host="given").model_dump()
    for name in ("HOST", "FOLDER", "NOTE"):
        monkeypatch.setenv(f"CACHE_{name}", "real")
    assert Config.load(schema=Settings, env={"CACHE_HOST": "given"}).settings().cache.model_dump() == expected


def test_an_exported_schema_takes_the_same_names_as_its_class() -> None:
    class Settings(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="APP_", populate_by_name=True)
        url: str = Field(validation_alias=AliasChoices("DATABASE_URL", "PG_URL"))
        pool_size: int = Field(alias="poolSize")

    for schema in (Settings, JsonSchema(export_schema(Settings))):
        sources = [InMemorySource({"pool_size": 3})]
        config = Config.load_from(sources, schema=schema, env_prefix="APP_", env={"PG_URL": "pg://h"})
        assert config.get("") == {"DATABASE_URL": "pg://h", "poolSize": 3}


def test_a_prefixed_variable_wins_over_an_alias_of_the_same_field() -> None:
    class Settings(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="APP_", populate_by_name=True)
        url: str = Field(alias="DATABASE_URL")

    assert Config.load(schema=Settings, env={"APP_URL": "own", "DATABASE_URL": "shared"}).settings().url == "own"


def test_an_export_has_the_names_of_a_nested_class_and_not_its_values(monkeypatch: pytest.MonkeyPatch) -> None:
    class Login(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="DB_")
        code: str

    monkeypatch.setenv("DB_CODE", "hunter2")

    class Settings(BaseSettings):
        db: Login = Field(default_factory=Login)
        made: Login = Field(default_factory=lambda: Login())
        fixed: Login = Login()

    exported = export_schema(Settings)
    assert "hunter2" not in repr(exported)
    monkeypatch.delenv("DB_CODE")
    assert export_schema(Settings) == exported
    config = Config.load(schema=JsonSchema(exported), env_prefix="APP_", env={"DB_CODE": "given"})
    assert config.get("db.code") == "given"
