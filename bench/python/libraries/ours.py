from dagstack.config import Config

from . import Get, GetSection

load = Config.load_paths


def tree(config: Config) -> object:
    return config.get("")


def reader(config: Config) -> Get:
    return config.get_int


def section_reader(config: Config) -> GetSection:
    return config.get_section


def reload(config: Config) -> Config:
    config.reload()
    return config
