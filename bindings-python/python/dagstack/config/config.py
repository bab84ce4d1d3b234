"""Loading a configuration."""

from __future__ import annotations

import os

from ._native import Loader, Reader
from .sources import add_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any, Self, TypeVar

    from ._protocols import ConfigSource

    _ConfigT = TypeVar("_ConfigT", bound="Config")

__all__ = ["Config"]


class Config(Reader):
    """Layers of configuration merged into one tree, which any number of threads may read.

    Make one with `load`, `load_paths` or `load_from`, and read it with the calls of `Reader`.
    A pickled `Config` holds its values, unmasked, but not its sources or their positions.
    """

    _source_ids: tuple[str, ...]

    def __init__(self, tree: Mapping[str, Any] | Reader, *, source_ids: Iterable[str] | None = None) -> None:
        """Hold a copy of `tree`, with nothing substituted, or the values of another reader."""
        if isinstance(tree, Reader):
            self._source_ids = tuple(tree.source_ids() if source_ids is None else source_ids)
        else:
            self._source_ids = tuple(source_ids or ())
            loader = Loader(os.environ)
            loader.add_tree("in-memory", tree, interpolate=False)
            tree, _ = loader.finish()
        self._bind(tree)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        dagstack_env: str | None = None,
    ) -> Self:
        """Load a file, then `<name>.local.<ext>` and `<name>.<DAGSTACK_ENV>.<ext>` over it.

        Args:
            path: The base file, which must exist. A list of files is loaded as by `load_paths`.
            env: The variables to use in place of `os.environ`.
            dagstack_env: Used in place of the variable `DAGSTACK_ENV`; `""` for no such layer.

        Raises:
            ConfigError: A layer cannot be read or parsed, or uses a variable that is not set.
        """
        if not isinstance(path, (str, bytes, os.PathLike)):
            if dagstack_env is not None:
                raise TypeError("dagstack_env applies to one base file, not to a list of paths")
            return cls.load_paths(path, env=env)
        loader = _new_loader(env)
        loader.add_layers(path, dagstack_env)
        return cls._finish(loader)

    @classmethod
    def load_paths(cls, paths: Iterable[str | os.PathLike[str]], *, env: Mapping[str, str] | None = None) -> Self:
        """Load exactly these files, lowest priority first. All of them must exist.

        `env` holds the variables to use in place of `os.environ`.
        """
        if isinstance(paths, (str, bytes, os.PathLike)):
            raise TypeError("load_paths takes a list of paths; use load for one path")
        loader = _new_loader(env)
        for path in paths:
            loader.add_file(path)
        return cls._finish(loader)

    @classmethod
    def load_from(
        cls,
        sources: Iterable[ConfigSource],
        *,
        env: Mapping[str, str] | None = None,
        eager_secrets: bool = False,
    ) -> Self:
        """Load exactly these sources, lowest priority first.

        Args:
            sources: File sources, in-memory sources, or your own `ConfigSource` objects.
            env: The variables to use in place of `os.environ`, for sources with no `env`.
            eager_secrets: Has no effect: every value is resolved by the time this returns.
        """
        loader = _new_loader(env)
        for source in sources:
            add_source(loader, source)
        return cls._finish(loader)

    @classmethod
    def _finish(cls, loader: Loader) -> Self:
        reader, warnings = loader.finish()
        for warning in warnings:
            import logging

            logging.getLogger("dagstack.config.internal").warning("%s", warning)
        return cls(reader)

    def source_ids(self) -> list[str]:
        """Return the ids of the sources that were loaded, lowest priority first."""
        return list(self._source_ids)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(source_ids={self.source_ids()!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (type(self), self.get("")), vars(self)

    # A copy shares the immutable tree, and so keeps the positions that a pickle loses.
    def __copy__(self) -> Self:
        clone = _restore(type(self), self)
        vars(clone).update(vars(self))
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from copy import deepcopy

        memo[id(self)] = clone = _restore(type(self), self)
        vars(clone).update(deepcopy(vars(self), memo))
        return clone


def _new_loader(env: Mapping[str, str] | None) -> Loader:
    return Loader(os.environ if env is None else env)


def _restore(cls: type[_ConfigT], tree: Mapping[str, Any] | Reader) -> _ConfigT:
    config = cls.__new__(cls)
    Config.__init__(config, tree)
    return config
