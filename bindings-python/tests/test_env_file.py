"""The forms that `env_file` takes in Python, and sizes in a dataclass."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from dagstack.config import ByteSize, Config


@dataclass
class Upload:
    limit: ByteSize = 1024


def test_one_path_or_several_and_the_process_is_left_alone(tmp_path: Path) -> None:
    low, top = tmp_path / "low.env", tmp_path / "top.env"
    low.write_text("UPLOAD_LIMIT=2KiB\n")
    top.write_text("UPLOAD_LIMIT=1.5kB\n")
    forms: list[str | Path | tuple[Path, ...]] = [low, str(low), (low, top), ()]
    limits = [Config.load(schema=Upload, env_prefix="UPLOAD_", env_file=form).settings().limit for form in forms]
    assert limits == [2048, 2048, 1500, 1024]
    assert "UPLOAD_LIMIT" not in os.environ


def test_the_process_wins_through_an_alias(tmp_path: Path) -> None:
    class Aliased(BaseModel):
        url: str = Field(validation_alias="DATABASE_URL")

    path = tmp_path / ".env"
    path.write_text("DATABASE_URL=low\n")
    config = Config.load(schema=Aliased, env_prefix="", env_file=path, env={"database_url": "top"})
    assert config.settings().url == "top"


def test_a_base_settings_class_brings_its_env_file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    class Existing(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="shop_", env_file=".env")
        port: int = 1

    monkeypatch.chdir(tmp_path)
    Path(".env").write_text("SHOP_PORT=2\n")
    assert Config.load(schema=Existing).explain("port").source_id == "dotenv:.env"
    assert Config.load(schema=Existing).settings().port == 2
    assert Config.load(schema=Existing, env_file=[]).settings().port == 1
