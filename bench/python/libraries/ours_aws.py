import os

from dagstack.config import AwsSecretSource, Config, InMemorySource

from . import Get


def load(files: list[str]) -> Config:
    tree = {place.partition("#")[2]: f"${{secret:aws:{place}}}" for place in os.environ["SECRETS"].split()}
    return Config.load_from([InMemorySource(tree), AwsSecretSource()], eager_secrets=True)


def reader(config: Config) -> Get:
    return config.get_int
