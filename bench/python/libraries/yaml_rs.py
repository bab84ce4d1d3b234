import yaml_rs

from . import GetSection, Tree, walker

reader = walker


def load(files: list[str]) -> Tree:
    config: Tree = {}
    for name in files:
        with open(name, "rb", buffering=0) as file:
            merge(config, yaml_rs.loads(file.read().decode(), parse_datetime=False))
    return config


def merge(lower: Tree, upper: Tree) -> None:
    for key, value in upper.items():
        if type(value) is dict and type(below := lower.get(key)) is dict:
            merge(below, value)
        else:
            lower[key] = value


def tree(config: Tree) -> Tree:
    return config


def section_reader(config: Tree) -> GetSection:
    return lambda key, model: model.model_validate(config[key])
