from dagstack.config import Config

from . import Count, Customers, Get, GetSection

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


def counter(files: list[str], flag: str, customers: Customers) -> Count:
    enabled, ids, pairs = load(files).flags().enabled, list(customers), list(customers.items())
    if any(customers.values()):
        return lambda: sum([enabled(flag, id, attributes) for id, attributes in pairs])
    return lambda: sum([enabled(flag, id) for id in ids])
