import os

from pydantic_settings import AWSSecretsManagerSettingsSource, BaseSettings

from . import Get

PLACES = [place.split("#") for place in os.environ["SECRETS"].split()]


class FromAws(BaseSettings):
    @classmethod
    def settings_customise_sources(cls, settings_cls: type[BaseSettings], **_: object) -> tuple[object, ...]:
        secrets = dict.fromkeys(secret for secret, _ in PLACES)
        return tuple(AWSSecretsManagerSettingsSource(settings_cls, secret) for secret in secrets)


Settings = type(FromAws)("Settings", (FromAws,), {"__annotations__": {field: int for _, field in PLACES}})


def load(files: list[str]) -> object:
    return Settings()


def reader(settings: object) -> Get:
    return vars(settings).__getitem__
