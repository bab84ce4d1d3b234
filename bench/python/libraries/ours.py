from dagstack.config import Config

from . import Count, Get, GetSection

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


def counter(files: list[str], flag: str, customers: list[str]) -> Count:
    enabled = load(files).flags().enabled
    return lambda: sum([enabled(flag, customer) for customer in customers])
