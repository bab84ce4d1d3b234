"""The servers that rows need, with their data. Each listens on loopback, and gets none of the caller's variables."""

import base64
import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import inputs
from entrant import BenchmarkError
from libraries import COMMAND_LINE, ROOT

PROGRAMS = Path(os.environ.get("SERVERS", ROOT / ".build" / "servers")) / "bin"
# Without these, Consul looks for updates, and Vault can query a cloud's metadata addresses as it starts.
OFFLINE = {
    "CHECKPOINT_DISABLE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
}
START_SECONDS = 60
LOOPBACK = "127.0.0.1"

# What a worker needs to reach a server: ADDRESS, TOKEN and so on.
Variables = dict[str, str]
Servers = dict[str, Variables]
# Takes the number that divides the sizes of large inputs.
Fixture = Callable[[int], AbstractContextManager[Servers]]


@contextmanager
def none(_: int) -> Iterator[Servers]:
    yield {}


@contextmanager
def vault(_: int) -> Iterator[Servers]:
    (port,) = free_ports(1)
    options = f"server -dev -dev-listen-address={LOOPBACK}:{port} -dev-root-token-id=root -dev-no-store-token"
    with scratch() as home, running(PROGRAMS / "vault", options, home, port, "/v1/secret/config", "root") as server:
        with connect(server) as call:
            for name, fields in inputs.vault_secrets().items():
                call("POST", f"/v1/secret/data/{name}", {"data": fields})
        yield {"vault": server}


@contextmanager
def etcd(shrink: int) -> Iterator[Servers]:
    """The same keys under two prefixes, so that a put wakes one watcher."""
    ports = free_ports(2)
    client, peer = (f"http://{LOOPBACK}:{port}" for port in ports)
    # The wait for the disk would hide the clients' own costs.
    options = f"""--name e --data-dir data --unsafe-no-fsync --listen-client-urls {client}
        --advertise-client-urls {client} --listen-peer-urls {peer} --initial-advertise-peer-urls {peer}
        --initial-cluster e={peer}"""
    with scratch() as home, running(PROGRAMS / "etcd", options, home, ports[0], "/health") as server:
        prefixes = {name: f"/{name}/" for name in ("ours", "bare")}
        keys = inputs.etcd_keys(10_000 // shrink).items()
        puts = [
            {"request_put": etcd_pair(prefix + path.replace(".", "/"), value)}
            for prefix in prefixes.values()
            for path, value in keys
        ]
        with connect(server) as call:
            for first in range(0, len(puts), 100):
                call("POST", "/v3/kv/txn", {"success": puts[first : first + 100]})
        yield {name: server | {"PREFIX": prefix} for name, prefix in prefixes.items()}


def etcd_pair(key: str, value: str) -> dict[str, str]:
    return {"key": base64.b64encode(key.encode()).decode(), "value": base64.b64encode(value.encode()).decode()}


@contextmanager
def store_and_consul(_: int) -> Iterator[Servers]:
    with store(entries=10, changes=0) as few, consul(entries=10) as peer:
        yield {"few": few, "consul": peer}


@contextmanager
def two_stores(shrink: int) -> Iterator[Servers]:
    """In memory, where no wait for the disk hides growth. They need more than a container's 64 MB there."""
    with store(10, 0, "/dev/shm") as few, store(10_000 // shrink, 1100 // shrink, "/dev/shm") as many:
        yield {"few": few, "many": many}


@contextmanager
def flag_store(_: int) -> Iterator[Servers]:
    flags = json.loads(inputs.targeted(0).layers[0])["flags"]
    with store(entries=0, changes=0) as server, connect(server) as call:
        call("PUT", "/v1/entries/flags", {"schema": {}, "name": "Flags", "seed": flags})
        yield {"ours": server}


@contextmanager
def consul(entries: int) -> Iterator[Variables]:
    port, server_port, serf_port = free_ports(3)
    # In development mode it would log every request.
    options = f"""agent -dev -log-level err -node bench -bind {LOOPBACK} -advertise {LOOPBACK} -client {LOOPBACK}
        -http-port {port} -server-port {server_port} -serf-lan-port {serf_port} -serf-wan-port=-1 -dns-port=-1
        -grpc-port=-1 -hcl disable_update_check=true -hcl connect{{enabled=false}}"""
    with scratch() as home, running(PROGRAMS / "consul", options, home, port, "/v1/catalog/nodes") as server:
        with connect(server) as call:
            for number in range(entries):
                call("PUT", f"/v1/kv/entry-{number}", inputs.stored_value())
        yield server


@contextmanager
def store(entries: int, changes: int, parent: str | None = None) -> Iterator[Variables]:
    """The rows use `entry-0`, which gets the changes."""
    (port,) = free_ports(1)
    value = inputs.stored_value()
    types = {str: "string", int: "integer", bool: "boolean"}
    schema = {"type": "object", "properties": {key: {"type": types[type(item)]} for key, item in value.items()}}
    with scratch(parent) as home:
        create = [str(COMMAND_LINE), "token", "create", "bench"]
        token = subprocess.check_output(create, cwd=home, env=OFFLINE | {"HOME": home}, text=True).strip()
        with running(COMMAND_LINE, f"serve --listen {port}", home, port, "/healthz", token) as server:

            def register(numbers: range) -> None:
                with connect(server) as call:
                    for number in numbers:
                        call("PUT", f"/v1/entries/entry-{number}", {"schema": schema, "name": "Entry", "seed": value})

            with ThreadPoolExecutor(8) as pool:
                list(pool.map(register, (range(first, entries, 8) for first in range(8))))
            with connect(server) as call:
                # The last change brings the seed back.
                for left in reversed(range(changes)):
                    call("PUT", "/v1/entries/entry-0/value", {"value": value | {"port": value["port"] + left}})
            yield server


def scratch(parent: str | None = None) -> AbstractContextManager[str]:
    return tempfile.TemporaryDirectory(prefix="bench-", dir=parent, ignore_cleanup_errors=True)


def free_ports(count: int) -> Sequence[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(program: Path, options: str, home: str, port: int, ready: str, token: str = "") -> Iterator[Variables]:
    """Waits until a GET of `ready` succeeds."""
    log, environment = Path(home) / "log", OFFLINE | {"HOME": home}
    with (
        log.open("w") as output,
        subprocess.Popen(
            [program, *options.split()], cwd=home, env=environment, stdout=output, stderr=output
        ) as process,
    ):
        try:
            server = {"ADDRESS": f"http://{LOOPBACK}:{port}", "TOKEN": token, "PID": str(process.pid)}
            deadline = time.monotonic() + START_SECONDS
            while not answers(server, ready):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchmarkError(f"{program.name} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.05)
            yield server
        finally:
            process.kill()


def answers(server: Variables, path: str) -> bool:
    try:
        with connect(server) as call:
            call("GET", path)
    except (OSError, BenchmarkError):
        return False
    return True


@contextmanager
def connect(server: Variables) -> Iterator[Callable[..., None]]:
    """Gives a function that makes a request, and raises unless it succeeds."""
    headers = {"Authorization": f"Bearer {server['TOKEN']}"} if server["TOKEN"] else {}
    with closing(http.client.HTTPConnection(server["ADDRESS"].removeprefix("http://"), timeout=60)) as connection:

        def call(method: str, path: str, body: Any = None) -> None:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            reply = connection.getresponse()
            text = reply.read()
            if reply.status >= 300:
                raise BenchmarkError(f"{method} {path} gave {reply.status}: {text.decode()}")

        yield call
