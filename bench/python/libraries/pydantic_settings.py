from functools import cache

from pydantic_settings import BaseSettings, YamlConfigSettingsSource

from . import Get, Tree, walker


@cache
def settings_class(*files: str) -> type[BaseSettings]:
    class Settings(BaseSettings, extra="allow"):
        @classmethod
        def settings_customise_sources(cls, settings_cls: type[BaseSettings], **_: object) -> tuple[object, ...]:
            return (YamlConfigSettingsSource(settings_cls, list(files), deep_merge=True),)

    return Settings


def load(files: list[str]) -> BaseSettings:
    return settings_class(*files)()


def tree(config: BaseSettings) -> Tree:
    return config.model_extra


def reader(config: BaseSettings) -> Get:
    return walker(config.model_extra)
