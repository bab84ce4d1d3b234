"""The Python program of the soak. `run.py` starts it in an empty folder, and tells it what to do."""

import gc
import sys
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from pydantic import BaseModel

from dagstack.config import Config, ConfigError, FileSecretSource, Store

TEMPLATE = Path("template.yaml").read_text()
SCHEMA = {"type": "object", "properties": {"round": {"type": "integer"}}}


class Pool(BaseModel):
    size: int
    name: str
    hosts: list[str]


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"expected {wanted!r}, found {found!r}")


def save(name: str, text: str) -> None:
    Path("next").write_text(text)
    Path("next").replace(name)


def load() -> Config:
    return Config.load("app.yaml", secret_sources=[FileSecretSource("mount")], watch=True)


def follow(config: Config, path: str) -> SimpleQueue[Any]:
    values: SimpleQueue[Any] = SimpleQueue()
    config.on_change(path, lambda event: values.put(event.new_value))
    return values


class Soak:
    """Holds what stays open for the whole run."""

    def __init__(self) -> None:
        Path("mount").mkdir()
        save("mount/password", "secret-0")
        save("app.yaml", TEMPLATE.replace("ROUND", "0"))
        self.config = load()
        self.flags = self.config.flags()
        self.rounds, self.passwords = follow(self.config, "round"), follow(self.config, "password")
        self.store = Store.open("store")
        self.store.register("job", SCHEMA, "Job", seed={"round": 0})
        self.stored = follow(Config.load_from([self.store.source(["job"])]), "job.round")

    def change_the_file(self, n: int) -> None:
        view, snapshot = self.config.view(), self.flags.snapshot()
        sections: SimpleQueue[tuple[int, str]] = SimpleQueue()
        with self.config.on_section_change("pool", Pool, lambda old, new: sections.put((old.size, new.name))):
            save("app.yaml", TEMPLATE.replace("ROUND", str(n)))
            if n % 2:
                self.config.reload()
            expect((self.rounds.get(), sections.get()), (n, (n - 1, f"pool-{n}")))
            try:
                self.config.set("pool.size", "many")
            except ConfigError as error:
                expect(error.reason, "reload_rejected")
            expect(self.config.get("pool.size"), n)
        expect((view.get_int("round"), view.has(f"key_{n}"), self.config.has(f"key_{n}")), (n - 1, False, True))
        expect([flags.enabled("rollout", f"customer-{n}") for flags in (snapshot, self.flags)], [False, True])

    def read(self, n: int) -> None:
        expect(self.config.get_section("pool", Pool), Pool(size=n, name=f"pool-{n}", hosts=[f"a-{n}", f"b-{n}"]))
        expect(self.config.scope("pool").get_list("hosts"), [f"a-{n}", f"b-{n}"])
        expect((self.config.explain("region").value, self.config.snapshot()["password"]), (f"eu-{n}", "[MASKED]"))

    def override(self, n: int) -> None:
        with self.config.override({"pool.name": "other", f"extra_{n}": n}):
            expect((self.config.get("pool.name"), self.config.get(f"extra_{n}")), ("other", n))
        self.flags.kill("rollout")
        expect(self.flags.evaluate("rollout", f"customer-{n}").reason, "kill_switch")
        self.config.reset("flags")
        expect((self.config.get("pool.name"), self.flags.enabled("rollout", f"customer-{n}")), (f"pool-{n}", True))

    def rotate(self, n: int) -> None:
        save("mount/password", f"secret-{n}")
        if n % 2:
            self.config.refresh_secrets()
        expect((self.passwords.get(), self.config.get_string("password")), (f"secret-{n}", f"secret-{n}"))

    def write_to_the_store(self, n: int) -> None:
        events: SimpleQueue[Any] = SimpleQueue()
        other = Store.open("store")
        with other.subscribe(lambda event: events.put(event.new_value), "job"):
            self.store.set("job", {"round": n})
            expect((events.get(), self.stored.get(), self.store.get("job")), ({"round": n}, n, {"round": n}))
        layered = Config.load_from([other.source(["job"])])
        expect(layered.get_int("job.round"), n)
        if n % 2:
            layered.close()
            other.close()

    def load_and_let_go(self, n: int) -> None:
        closed, dropped = load(), load()
        follow(closed, "")
        dropped.on_section_change("pool", Pool, print).unsubscribe()
        for config in (closed, dropped):
            expect((config.get("password"), config.flags().enabled("rollout", f"customer-{n}")), (f"secret-{n}", True))
        closed.close()


def main() -> None:
    soak, held, n = Soak(), [], 0
    for line in sys.stdin:
        match line.strip():
            case "round":
                n += 1
                soak.change_the_file(n)
                soak.read(n)
                soak.override(n)
                soak.rotate(n)
                soak.write_to_the_store(n)
                soak.load_and_let_go(n)
            case "collect":
                gc.collect()
            case "hold-open":
                held.append(load())
            case "hold-closed":
                held.append(load())
                held[-1].close()
        print("done", flush=True)


if __name__ == "__main__":
    main()
