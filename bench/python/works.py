"""Each work prepares itself, and gives a function that takes a number of steps."""

import itertools
import os
import queue
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

Answer = Callable[[], object]
Run = Callable[[int], Answer]

CHANGED_PATH = "server.workers"
FLAG = "new_checkout"
FIRST_REVISION = 1_000_001


def load(library: ModuleType, files: list[str]) -> Run:
    def run(steps: int) -> Answer:
        for _ in range(steps):
            config = library.load(files)
        return lambda: library.tree(config)

    return run


def read(library: ModuleType, files: list[str]) -> Run:
    return _read_constants(library.reader(library.load(files)))


def read_watched(library: ModuleType, files: list[str]) -> Run:
    config = library.load(files)
    _saving(config, files)(1)
    return _read_constants(library.reader(config))


def _read_constants(get: Callable[[str], int]) -> Run:
    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            a = get("database.port")
            b = get("database.pool_size")
            c = get("server.http.port")
            d = get("server.http.limits.connections")
        return lambda: a + b + c + d

    return run


def read_varied(library: ModuleType, files: list[str]) -> Run:
    get = library.reader(library.load(files))
    paths = Path("paths.txt").read_text().split()

    def run(steps: int) -> Answer:
        for _ in range(steps):
            total = 0
            for path in paths:
                total += get(path)
        return lambda: total

    return run


def read_joined(library: ModuleType, files: list[str]) -> Run:
    get = library.reader(library.load(files))
    halves = [path.rsplit(".", 1) for path in Path("paths.txt").read_text().split()]

    def run(steps: int) -> Answer:
        for _ in range(steps):
            total = 0
            for parent, key in halves:
                total += get(f"{parent}.{key}")
        return lambda: total

    return run


def section(library: ModuleType, files: list[str]) -> Run:
    from pydantic import BaseModel

    class Database(BaseModel):
        host: str
        port: int
        name: str
        user: str
        region: str
        pool_size: int
        max_overflow: int
        retries: int
        timeout: float
        tls: bool

    get = library.section_reader(library.load(files))

    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            database = get("database", Database)
        return lambda: database.model_dump()

    return run


def settings(library: ModuleType, files: list[str]) -> Run:
    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            made = library.load(files)
        return lambda: vars(made)

    return run


def settings_repeat(library: ModuleType, files: list[str]) -> Run:
    get = library.load_config().settings

    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            made = get()
        return lambda: vars(made)

    return run


def view(library: ModuleType, files: list[str]) -> Run:
    take = library.load(files).view

    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            take()
            take()
            take()
            last = take()
        return lambda: last.get_int("database.pool_size")

    return run


def reload(library: ModuleType, files: list[str]) -> Run:
    config = library.load(files)
    again = getattr(library, "reload", lambda _: library.load(files))
    offset = len(_before_revision(files))
    revisions = itertools.count(FIRST_REVISION)

    def run(steps: int) -> Answer:
        seen = True
        for revision in itertools.islice(revisions, steps):
            layer = os.open(files[-1], os.O_WRONLY)
            os.pwrite(layer, b"%d" % revision, offset)
            os.close(layer)
            seen &= library.reader(again(config))(CHANGED_PATH) == revision
        return lambda: seen

    return run


def notify(library: ModuleType, files: list[str]) -> Run:
    return _saving(library.load(files), files)


def _saving(config: Any, files: list[str]) -> Run:
    heard: queue.SimpleQueue[int] = queue.SimpleQueue()
    config.on_change(CHANGED_PATH, lambda event: heard.put(event.new_value))
    head = _before_revision(files)
    revisions = itertools.count(FIRST_REVISION)

    def run(steps: int) -> Answer:
        seen = True
        for revision in itertools.islice(revisions, steps):
            Path(files[-1]).write_bytes(b"%s%d\n" % (head, revision))
            seen &= heard.get() == revision == config.get_int(CHANGED_PATH)
        return lambda: seen

    return run


def _before_revision(files: list[str]) -> bytes:
    return Path(files[-1]).read_bytes().rstrip(b"0123456789\n")


def read_string(library: ModuleType, files: list[str]) -> Run:
    get = library.load(files).get_string

    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            last = get("database.user")
        return lambda: last

    return run


def vault_load(_: ModuleType, files: list[str]) -> Run:
    """The earlier package has the same calls as ours."""
    from dagstack.config import Config, YamlFileSource
    from dagstack.config.vault import TokenAuth, VaultSource

    def run(steps: int) -> Answer:
        for _ in range(steps):
            vault = VaultSource(os.environ["ADDRESS"], TokenAuth(os.environ["TOKEN"]))
            config = Config.load_from([YamlFileSource(files[0]), vault], eager_secrets=True)
        return lambda: {key: config.get_string(key) for key in config.snapshot()}

    return run


def etcd_watch(_: ModuleType, files: list[str]) -> Run:
    from dagstack.config import Config, EtcdSource

    heard: queue.SimpleQueue[object] = queue.SimpleQueue()
    config = Config.load_from([EtcdSource([os.environ["ADDRESS"]], os.environ["PREFIX"])])
    config.on_change(os.environ["CHANGED"], lambda event: heard.put([event.new_value, time.monotonic_ns()]))

    def run(_: int, _alive: object = config) -> Answer:
        event = heard.get()
        return lambda: event

    return run


def enabled(library: ModuleType, files: list[str]) -> Run:
    return _counting(library.counter(files, FLAG, {id: {} for id in Path("customers.txt").read_text().split()}))


def targeted(library: ModuleType, files: list[str]) -> Run:
    ids, plans = (Path(name).read_text().split() for name in ("customers.txt", "plans.txt"))
    return _counting(library.counter(files, FLAG, {id: {"plan": plan} for id, plan in zip(ids, plans, strict=True)}))


def _counting(count: Callable[[], int]) -> Run:
    def run(steps: int) -> Answer:
        for _ in range(steps):
            on = count()
        return lambda: on

    return run


def snapshot(library: ModuleType, files: list[str]) -> Run:
    take = library.load(files).flags().snapshot

    def run(steps: int) -> Answer:
        for _ in itertools.repeat(None, steps):
            last = take()
        return lambda: len(last.list())

    return run
