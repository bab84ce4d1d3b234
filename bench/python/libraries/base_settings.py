from pydantic_settings import BaseSettings

from . import Get
from .settings_fields import class_body

Settings = type(BaseSettings)("Settings", (BaseSettings,), class_body(), env_file=".env")


def load(files: list[str]) -> object:
    return Settings()


def reader(settings: object) -> Get:
    return vars(settings).__getitem__
