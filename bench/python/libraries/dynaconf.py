from dynaconf import Dynaconf

from . import Get, Tree


def load(files: list[str]) -> Dynaconf:
    config = Dynaconf(settings_files=files, merge_enabled=True, loaders=[], core_loaders=["YAML"])
    # It loads at the first use.
    config.get("absent")
    return config


def tree(config: Dynaconf) -> Tree:
    return config.as_dict()


def reader(config: Dynaconf) -> Get:
    return config.get
