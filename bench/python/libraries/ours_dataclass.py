from dataclasses import dataclass

from dagstack.config import Config

from . import Get
from .settings_fields import class_body

Settings = dataclass(type("Settings", (), class_body()))


def load_config() -> Config:
    return Config.load(schema=Settings, env_prefix="", env_file=".env")


def load(files: list[str]) -> object:
    return load_config().settings()


def reader(settings: object) -> Get:
    return vars(settings).__getitem__
