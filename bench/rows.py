"""Every row of the benchmark, with its targets. A new feature adds a function here and lists it in `all_rows`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import inputs
import libraries as lib
import measures
import servers
from entrant import Entrant
from inputs import Input
from libraries import OURS, PEERS, Library
from shapes import shapes
from targets import Target, at_most, faster, within

CONSTANT_PATHS = 4
CONNECTIONS = 16
# What a cost that does not grow may come to.
FLAT = 1.25
MB = 1e6


@dataclass(frozen=True)
class Row:
    # `group/variant`, for the filter.
    name: str
    title: str
    measure: measures.Measure
    # Ours first.
    entrants: Sequence[Entrant]
    targets: Sequence[Target]
    # Runs the row's servers. Neighbouring rows with the same fixture share them.
    fixture: servers.Fixture = servers.none

    @property
    def language(self) -> str:
        return self.entrants[0].library.language


@dataclass(frozen=True)
class Inputs:
    small: Input
    large: Input
    huge: Input
    integers: Input
    real: dict[str, Input]
    few_listed: Input
    many_listed: Input
    many_flags: Input
    etcd: Input

    @classmethod
    def make(cls, corpus: Path | None, shrink: int) -> "Inputs":
        real = {}
        if corpus:
            pair = ("backstage/app-config.yaml", "backstage/app-config.production.yaml")
            real["backstage"] = inputs.real(corpus / "real", pair, "backend.listen.port")
            real["milvus"] = inputs.real(corpus / "real", ("milvus.yaml",), "minio.port")
        large = 10_000 // shrink
        return cls(
            small=inputs.services(60),
            large=inputs.services(large),
            huge=inputs.services(10 * large),
            integers=inputs.integers(large),
            real=real,
            few_listed=inputs.listed(10, customers=10 * large),
            many_listed=inputs.listed(100 * large, customers=10 * large),
            many_flags=inputs.flags(large),
            etcd=inputs.etcd(large),
        )


def all_rows(given: Inputs) -> Iterator[Row]:
    for language in PEERS:
        for group in (start, load, read, section, memory, growth, live, secret_read, flags):
            yield from group(language, given)
    for group in (command_line, vault, remote, store, store_in_bindings, sizes):
        yield from group(given)


def field(language: str, work: str, given: Input, peers: Sequence[Library], per_step: int = 1) -> list[Entrant]:
    return [Entrant(library, work, given, per_step=per_step) for library in (OURS[language], *peers)]


def start(language: str, given: Inputs) -> Iterator[Row]:
    times = {"python": (5, 2), "node": (2, 5), "go": (None, 2.5)}.get(language, ())
    # Go runs its packages' initialisers before `main`, where no clock of the program's own can see them.
    measure, what = (measures.process_time, "Whole process") if language == "go" else (measures.start_time, "Start")
    for size, layers, target in zip(("small", "large"), (given.small, given.large), times, strict=False):
        entrants = field(language, "start", layers, PEERS[language])
        yield Row(f"start/{size}", f"{what}, {size}", measure, entrants, [faster(target)])
    if language == "go":
        entrants = [Entrant(library, "start", given.small) for library in (lib.STATIC_GO_SERVICE, lib.VIPER_SERVICE)]
        yield Row("start/validated", "Whole static process, a validated struct", measure, entrants, [faster(1)])


def load(language: str, given: Inputs) -> Iterator[Row]:
    for size, layers in {"small": given.small, "large": given.large, **given.real}.items():
        entrants, times = field(language, "load", layers, PEERS[language]), 2 if language == "go" else 1.0
        if size == "large":
            # The parser is no rival. It shows how much of a load is not ours to speed up.
            entrants.append(Entrant(lib.PARSER, "events", layers))
            times = {"rust": 1.3, "python": 1, "node": 1.3, "go": 3}[language]
        targets = [faster(times, ignoring=lib.PARSER.label)]
        if language == "python":
            targets.insert(0, faster(50, lib.EXISTING.label))
        yield Row(f"load/{size}", f"Warm load, {size}", measures.warm_time, entrants, targets)


def read(language: str, given: Inputs) -> Iterator[Row]:
    peers = [peer for peer in PEERS[language] if peer != lib.PYDANTIC]
    targets = {
        "rust": [faster(5, lib.RUST_CONFIG.label)],
        "python": [faster(30, lib.EXISTING.label), faster(2)],
        "node": [faster(5, lib.NODE_CONFIG.label), faster()],
        "go": [faster(2, lib.KOANF.label)],
    }[language]
    paths = given.integers.files["paths.txt"].count("\n") + 1
    constant = field(language, "read", given.small, peers, CONSTANT_PATHS)
    # It would take minutes: a read costs it as much as a copy of the whole tree.
    peers = [peer for peer in peers if peer != lib.FIGMENT]
    varied = field(language, "read-varied", given.integers, peers, paths)
    joined = field(language, "read-joined", given.integers, peers, paths)
    yield Row("read/constant", "Read, constant paths", measures.warm_time, constant, targets)
    yield Row("read/varied", "Read, 10,000 paths", measures.warm_time, varied, targets)
    yield Row("read/joined", "Join a path and read it", measures.warm_time, joined, [faster()])
    if language == "go":
        yield Row("read/allocations", "Allocations in a read", measures.allocations, constant, [at_most(0)])
    if language in ("rust", "go"):
        one = replace(constant[0], label="ours on one core")
        both = replace(constant[0], work="read-parallel", per_step=2 * CONSTANT_PATHS)
        yield Row("read/parallel", "Read, on two cores", measures.warm_time, [both, one], [faster(1.7, one.name)])


def section(language: str, given: Inputs) -> Iterator[Row]:
    peers, targets = {
        "rust": (PEERS["rust"], [faster()]),
        "python": ((lib.EXISTING, lib.YAML_RS), [faster(2, lib.EXISTING.label), faster(than="pydantic alone")]),
        "node": ((lib.JS_YAML,), [within(1.3, of="zod alone")]),
        "go": ((lib.VIPER, lib.KOANF), [faster(20, lib.VIPER.label)]),
    }[language]
    alone = {lib.YAML_RS: "pydantic alone", lib.JS_YAML: "zod alone"}
    entrants = [
        replace(one, label=alone.get(one.library, "")) for one in field(language, "section", given.small, peers)
    ]
    yield Row("section", "Section of 10 fields", measures.warm_time, entrants, targets)


def memory(language: str, given: Inputs) -> Iterator[Row]:
    large = field(language, "load", given.large, PEERS[language])
    yield Row("memory/large", "Memory added by the large load", measures.memory_added, large, [at_most(5 * MB)])
    first = field(language, "load", given.small, PEERS[language][-1:])
    yield Row("memory/first", "Heap grown by 10,000 small loads", measures.memory_kept(earlier_runs=0), first, [])
    # Allocators move by some hundreds of kilobytes. A leak of 100 bytes a load would show.
    kept = measures.memory_kept(earlier_runs=1)
    yield Row("memory/kept", "Memory kept by 10,000 more", kept, first[:1], [at_most(1 * MB)])


def growth(language: str, given: Inputs) -> Iterator[Row]:
    entrants, targets = tenfold(language, "load", given)
    yield Row("growth/time", "Warm load, 100,000 leaves", measures.warm_time, entrants, targets)
    yield Row("growth/memory", "Memory added, 100,000 leaves", measures.memory_added, entrants, targets)


def tenfold(language: str, work: str, given: Inputs) -> tuple[list[Entrant], list[Target]]:
    tenth = Entrant(OURS[language], work, given.large, "ours at 10,000")
    return [Entrant(OURS[language], work, given.huge), tenth], [within(12, of=tenth.name)]


def live(language: str, given: Inputs) -> Iterator[Row]:
    notify = field(language, "notify", given.large, ())
    yield Row("live/notify", "Save to callback, large", measures.latency, notify, [at_most(0.025)])
    reload = field(language, "reload", given.large, PEERS[language])
    yield Row("live/reload", "Reload a small layer over the large base", measures.warm_time, reload, [faster(10)])
    one_read = Entrant(OURS[language], "read", given.small, "our read", CONSTANT_PATHS)
    view = replace(one_read, work="view", label="")
    yield Row("live/view", "Take a view", measures.warm_time, [view, one_read], [within(2, of=one_read.name)])
    watched = [replace(one_read, work="read-watched", label=""), one_read]
    yield Row("live/read", "Read while watching", measures.warm_time, watched, [within(1.1, of=one_read.name)])
    yield Row("live/idle", "CPU of an idle watcher, large", measures.idle_cpu, notify, [at_most(0.001)])


def secret_read(language: str, given: Inputs) -> Iterator[Row]:
    secret = Entrant(OURS[language], "read-string", inputs.string(secret=True))
    plain = Entrant(OURS[language], "read-string", inputs.string(secret=False), "a plain string")
    yield Row("secrets/read", "Read a secret", measures.warm_time, [secret, plain], [within(1.1, of=plain.name)])


def flags(language: str, given: Inputs) -> Iterator[Row]:
    if language not in lib.FLAG_PEERS:
        return
    ours, customers = OURS[language], 10_000
    rollout = field(language, "enabled", inputs.rollout(customers), lib.FLAG_PEERS[language], customers)
    yield Row("flags/rollout", "Flag, percentage rollout", measures.warm_time, rollout, [faster(2)])
    peers = (*lib.FLAG_PEERS[language], lib.FLAGD[language])
    targeted = field(language, "targeted", inputs.targeted(customers), peers, customers)
    beside_flagd = [faster(2, ignoring="flagd"), faster(1, than="flagd")]
    targets = {"python": [faster(10)], "node": beside_flagd, "go": [faster(2)]}[language]
    yield Row("flags/targeted", "Flag, an attribute and a split", measures.warm_time, targeted, targets)
    asking = given.few_listed.files["customers.txt"].count("\n") + 1
    many = Entrant(ours, "enabled", given.many_listed, per_step=asking)
    few = replace(many, input=given.few_listed, label="ours at 10")
    flat = [within(FLAT, of=few.name)]
    yield Row("flags/listed", "Flag, 1,000,000 listed ids", measures.warm_time, [many, few], flat)
    snapshots = [Entrant(ours, "snapshot", given.many_flags), Entrant(ours, "snapshot", inputs.flags(10), few.name)]
    yield Row("flags/snapshot", "Snapshot of 10,000 flags", measures.warm_time, snapshots, flat)


def vault(given: Inputs) -> Iterator[Row]:
    references = inputs.vault_references()
    both = [Entrant(library, "vault-load", references, server="vault") for library in (OURS["python"], lib.EXISTING)]
    title = "Eager load, 50 references to 5 Vault secrets"
    yield Row("secrets/vault", title, measures.warm_time, both, [faster(2)], servers.vault)
    yield Row("secrets/requests", "Vault's reads in that load", measures.vault_reads, both, [at_most(5)], servers.vault)


def remote(given: Inputs) -> Iterator[Row]:
    ours = Entrant(OURS["go"], "etcd-load", given.etcd, server="ours")
    loads = [ours, replace(ours, library=lib.KOANF_ETCD)]
    yield Row("remote/load", "Load 10,000 etcd keys", measures.warm_time, loads, [faster(2)], servers.etcd)
    bare = Entrant(lib.BARE_WATCH, "etcd-watch", given.etcd, server="bare")
    title, targets = "Put to callback, 10,000 etcd keys", [within(2, of=bare.name)]
    for language in ("python", "node", "go"):
        watches = [replace(bare, library=OURS[language], server="ours"), bare]
        yield Row("remote/put", title, measures.put_to_callback, watches, targets, servers.etcd)


def store(given: Inputs) -> Iterator[Row]:
    ours = Entrant(lib.SERVER, "get-parallel", inputs.store(), per_step=CONNECTIONS, server="few")
    both, beside = [ours, replace(ours, library=lib.CONSUL, server="consul")], servers.store_and_consul
    yield Row("store/memory", "Memory of the idle server", measures.server_memory, both, [at_most(30 * MB)], beside)
    yield Row("store/reads", "HTTP read, 16 connections", measures.warm_time, both, [faster(2)], beside)
    write = [replace(ours, work="subscribers", per_step=1)]
    title = "A write reaches 1,000 subscribers"
    yield Row("store/subscribers", title, measures.latency, write, [at_most(0.25)], beside)
    for call, measure in (("get", measures.warm_time), ("set", measures.latency)):
        few = replace(ours, work=call, per_step=1, label="ours at 10")
        entrants = [replace(few, label="", server="many"), few]
        title = f"HTTP `{call}`, 10,000 entries and a long history"
        yield Row(f"store/{call}", title, measure, entrants, [within(FLAT, of=few.name)], servers.two_stores)
    asking = [Entrant(lib.SERVER, "ofrep", inputs.ofrep(), per_step=CONNECTIONS, server="ours")]
    yield Row(
        "store/ofrep", "OFREP requests a second, 16 connections", measures.per_second, asking, [], servers.flag_store
    )


def store_in_bindings(given: Inputs) -> Iterator[Row]:
    rust = Entrant(OURS["rust"], "call:Store.get", shapes(100), "ours in Rust", in_memory=True)
    for language in ("python", "node"):
        entrants = [replace(rust, library=OURS[language], label=""), rust]
        yield Row("store/binding", "`Store.get`", measures.warm_time, entrants, [within(3, of=rust.name)])


def sizes(given: Inputs) -> Iterator[Row]:
    for language, package in {
        "python": "dagstack_config-*.whl",
        "node": "dagstack-config-*.tgz",
        "go": "goproxy/**/*.zip",
        "cli": "dagstack_config_cli-*.whl",
    }.items():
        entrants = field(language, package, given.small, ())
        yield Row("size/package", "Size of the package, compressed", measures.package_size, entrants, [])
    for language, file in {
        "python": "ours/lib/*/site-packages/dagstack/config/_native*.so",
        "node": "node_modules/@dagstack/**/*.node",
    }.items():
        entrants = field(language, file, given.small, ())
        yield Row("size/native", "Size of the native code", measures.installed_size, entrants, [at_most(13 * MB)])
    programs = [Entrant(one, f"bin/{one.adapter}", given.small) for one in (lib.GO_SERVICE, lib.VIPER_SERVICE)]
    title = "Size of a stripped program that reads files"
    yield Row("size/program", title, measures.installed_size, programs, [at_most(9 * MB)])


def command_line(given: Inputs) -> Iterator[Row]:
    empty = Entrant(OURS["cli"], "nothing", given.small, "an empty process")
    get = [Entrant(OURS["cli"], "get", given.small), empty]
    yield Row("cli/get", "`get`, small", measures.process_time, get, [at_most(0.003, above=empty.name)])
    yield Row("cli/check", "`check`, 100,000 leaves", measures.process_time, *tenfold("cli", "check", given))
    huge, large = (inputs.with_schema(layers) for layers in (given.huge, given.large))
    entrants, targets = tenfold("cli", "check-schema", replace(given, huge=huge, large=large))
    yield Row("cli/check-schema", "`check` with a schema, 100,000 leaves", measures.process_time, entrants, targets)
    launchers = field("cli", "exec", inputs.variables(30), (lib.DOTENV_CLI, lib.DOTENVX))
    targets = [faster(10, lib.DOTENV_CLI.label), faster(10, lib.DOTENVX.label)]
    yield Row("cli/exec", "`exec`, 30 variables", measures.process_time, launchers, targets)
