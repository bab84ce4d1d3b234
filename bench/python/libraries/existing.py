from dagstack.config import Config

from . import Get, GetSection

load = Config.load_paths


def tree(config: Config) -> object:
    return {key: config.get(key) for key in config.snapshot()}


def reader(config: Config) -> Get:
    return config.get_int


def section_reader(config: Config) -> GetSection:
    return config.get_section
