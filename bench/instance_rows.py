"""The rows for the readers' reports: simulated instances on one server, which make the requests that a library does."""

import json
import os
import resource
import selectors
import socket
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import libraries as lib
import servers
from entrant import BenchmarkError, Entrant
from measures import Check, Effort, Sample, measure
from rows import Row
from targets import at_most

INSTANCES = 2000
ENTRY = "entry-0"
# How long the server keeps a report's reply open. In that time every instance reports once.
VISIT_SECONDS = 20
PATIENCE_SECONDS = 60


class Fleet:
    """Each instance has an open report, and may have an event stream. The first one rejects every change."""

    def __init__(self, server: servers.Variables, size: int, *, follows: bool) -> None:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        self.server, self.size, self.selector = server, size, selectors.DefaultSelector()
        self.first = self.listed()["revision"]
        self.run = os.urandom(8).hex()
        self.sequences, self.revisions = [0] * size, [self.first] * size
        self.reports = [self.connect(partial(self.hear_reply, number)) for number in range(size)]
        for number in range(size):
            self.report(number)
            if follows:
                self.send(self.connect(partial(self.hear_event, number)), f"GET /v1/events?masked=true&id={ENTRY}")
        self.until(lambda listed: listed["accepted"] == size)

    def connect(self, hear: Callable[[bytes], None]) -> socket.socket:
        connection = socket.create_connection((servers.LOOPBACK, int(self.server["ADDRESS"].rpartition(":")[2])))
        self.selector.register(connection, selectors.EVENT_READ, hear)
        return connection

    def send(self, connection: socket.socket, line: str, body: str = "") -> None:
        head = f"Host: bench\r\nAuthorization: Bearer {self.server['TOKEN']}\r\nContent-Length: {len(body)}"
        connection.sendall(f"{line} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())

    def report(self, number: int) -> None:
        self.sequences[number] += 1
        entry: dict[str, Any] = {"revision": self.revisions[number]}
        if number == 0 and self.revisions[0] != self.first:
            entry = {"revision": self.first, "rejected": entry | {"reason": "validation_failed at port"}}
        identity = {"secret": f"{self.run}-{number}", "name": f"web-{number}:1", "seat": f"web-{number}"}
        rest = {"sequence": self.sequences[number], "labels": {"zone": "a"}, "started_at": 0, "entries": {ENTRY: entry}}
        self.send(self.reports[number], "POST /v1/instances", json.dumps(identity | rest))

    def hear_reply(self, number: int, data: bytes) -> None:
        if data.endswith(b"0\r\n\r\n"):
            self.report(number)

    def hear_event(self, number: int, data: bytes) -> None:
        """A library gives up its open report, and sends the new one over another connection."""
        if b"event: updated" in data:
            self.revisions[number] += 1
            self.selector.unregister(self.reports[number])
            self.reports[number].close()
            self.reports[number] = self.connect(partial(self.hear_reply, number))
            self.report(number)

    def work(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            for key, _ in self.selector.select(left):
                assert isinstance(key.fileobj, socket.socket)
                if key.fileobj.fileno() < 0:
                    continue
                if not (data := key.fileobj.recv(65536)):
                    raise BenchmarkError("the server closed an instance's connection")
                key.data(data)

    def listed(self) -> Any:
        address = f"{self.server['ADDRESS']}/v1/entries/{ENTRY}/instances"
        request = urllib.request.Request(address, headers={"Authorization": f"Bearer {self.server['TOKEN']}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def until(self, is_right: Callable[[Any], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        self.work(0.02)
        while not is_right(self.listed()):
            if time.monotonic() > deadline:
                raise BenchmarkError("the list of instances never became right")
            self.work(0.02)

    def close(self) -> None:
        for key in list(self.selector.get_map().values()):
            assert isinstance(key.fileobj, socket.socket)
            key.fileobj.close()
        self.selector.close()


@measure("seconds", rounds=11)
def write_to_list(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """From before the write until a list has come that shows every instance's answer to it."""
    server, value = entrant.input.environment, inputs.stored_value()
    with closing(Fleet(server, INSTANCES // effort.shrink, follows=True)) as fleet:

        def is_right(listed: Any) -> bool:
            refusers = [it["name"] for it in listed["instances"] if it["state"] == "rejected"]
            return (listed["accepted"], listed["total"], refusers) == (fleet.size - 1, fleet.size, ["web-0:1"])

        def sample() -> float:
            value["port"] += 1
            began = time.monotonic()
            with servers.connect(server) as call:
                call("PUT", f"/v1/entries/{ENTRY}/value", {"value": value})
            fleet.until(is_right)
            return time.monotonic() - began

        yield sample


@measure("share", rounds=1)
def idle_reporting(entrant: Entrant, effort: Effort, check: Check) -> Iterator[Sample]:
    """Of one core, for the whole server. The instances have no event streams, whose cost is not the reports'."""
    server, seconds = entrant.input.environment, VISIT_SECONDS if effort.shrink == 1 else effort.idle_seconds

    def cpu_seconds() -> float:
        fields = Path(f"/proc/{server['PID']}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    with closing(Fleet(server, INSTANCES // effort.shrink, follows=False)) as fleet:

        def sample() -> float:
            before, began = cpu_seconds(), time.monotonic()
            fleet.work(seconds)
            share = (cpu_seconds() - before) / (time.monotonic() - began)
            fleet.until(lambda listed: listed["accepted"] == fleet.size)
            return share

        yield sample


def instance_rows() -> Iterator[Row]:
    rows = (
        ("list", "From a write until the list of 2,000 instances is right", write_to_list, 1.0),
        ("idle", "The server's CPU while 2,000 instances report no change", idle_reporting, 0.05),
    )
    for name, title, how, limit in rows:
        # Each row has a server of its own, which lists no instance of the other's.
        @contextmanager
        def own_server(_: int) -> Iterator[servers.Servers]:
            with servers.store(entries=1, changes=0) as server:
                yield {"ours": server}

        entrants = [Entrant(lib.SERVER, name, inputs.store(), server="ours")]
        yield Row(f"instances/{name}", title, how, entrants, [at_most(limit)], own_server)
