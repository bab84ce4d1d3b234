from functools import partial

from omegaconf import DictConfig, OmegaConf

from . import Get


def load(files: list[str]) -> DictConfig:
    return OmegaConf.unsafe_merge(*(OmegaConf.load(file, max_yaml_expanded_nodes=None) for file in files))


def tree(config: DictConfig) -> object:
    return OmegaConf.to_container(config)


def reader(config: DictConfig) -> Get:
    return partial(OmegaConf.select, config)
