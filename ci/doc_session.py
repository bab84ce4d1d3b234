"""One reader's terminal: a folder and a shell that last for a page."""

import os
import re
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from threading import Timer

PATIENCE_SECONDS = 60
INSTALL_SECONDS = 600
SHOWN_PORT = re.compile(r"(?<=127\.0\.0\.1:)\d+|\b800\d\b")


class Fault(Exception):
    """A block does not do what its page says."""


def eventually(what: str, is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise Fault(f"waited in vain for {what}")
        time.sleep(0.1)


class Session(ExitStack):
    def __init__(self, env: dict[str, str]) -> None:
        super().__init__()
        self.folder = self.scratch()
        self._steps = self.scratch()
        self._ports: dict[str, int] = {}
        pipe = subprocess.PIPE
        self._shell = self.enter_context(
            subprocess.Popen(["bash"], stdin=pipe, stdout=pipe, text=True, cwd=self.folder, env=env, process_group=0)
        )
        self.callback(self._kill)

    def scratch(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory()))

    def port(self, shown: int | str) -> int:
        """The free port that stands in for one that the page shows."""
        while str(shown) not in self._ports:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                if (free := listener.getsockname()[1]) not in self._ports.values():
                    self._ports[str(shown)] = free
        return self._ports[str(shown)]

    def with_free_ports(self, text: str) -> str:
        return SHOWN_PORT.sub(lambda shown: str(self.port(shown[0])), text)

    def export(self, **variables: object) -> None:
        self.run("export " + " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items()))

    def run(self, script: str) -> str:
        """Gives what the script printed to either stream. Its variables and background jobs stay."""
        assert self._shell.stdin and self._shell.stdout
        with NamedTemporaryFile("r", dir=self._steps) as printed, NamedTemporaryFile("w", dir=self._steps) as step:
            print(script, file=step, flush=True)
            print(f"source {step.name} </dev/null >{printed.name} 2>&1; echo", file=self._shell.stdin, flush=True)
            timer = Timer(INSTALL_SECONDS, self._kill)
            timer.start()
            self._shell.stdout.readline()
            timer.cancel()
            if self._shell.poll() is not None:
                raise Fault(f"it never ended:\n{printed.read()}")
            return printed.read()

    def must_run(self, script: str) -> str:
        """Stops at the first command that fails."""
        printed = self.run(
            f"trap 'trap - ERR; echo \"failed: $BASH_COMMAND\"; return' ERR\n{script}\ntrap - ERR; echo ok"
        )
        if not printed.endswith("ok\n"):
            raise Fault(printed)
        return printed.removesuffix("ok\n")

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._shell.pid, signal.SIGKILL)
        self._shell.wait()
