"""The default of a union of models belongs to one variant."""

from typing import Literal

from pydantic import BaseModel, Field

from dagstack.config import Config


class Bucket(BaseModel):
    kind: Literal["bucket"] = "bucket"
    timeout: int = 5
    retries: int = 0


class Folder(BaseModel):
    kind: Literal["folder"] = "folder"
    timeout: int = 1


class Settings(BaseModel):
    store: Bucket | Folder = Field(Bucket(timeout=60), discriminator="kind")


def store_with(env: dict[str, str]) -> Bucket | Folder:
    return Config.load(schema=Settings, env_prefix="", env=env, strict_keys=True).settings().store


def test_another_variant_has_its_own_defaults():
    assert store_with({"STORE_KIND": "folder"}) == Folder()


def test_one_field_changes_without_naming_the_variant():
    assert store_with({"STORE_RETRIES": "2"}) == Bucket(timeout=60, retries=2)
