"""What the library's Python threads do, and what becomes of them at a fork and at exit. Imported with the first."""

import atexit
import logging  # noqa: F401 - its hook must renew its locks in a child before ours starts threads that log
import os
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable

from ._host import Host, logger
from ._native import Handle, prepare_for_fork
from ._threads import Worker, running

# How long the exit waits for the callbacks in flight, and then for those that it has interrupted.
_SECONDS_TO_FINISH = 2.0
_SECONDS_TO_UNWIND = 0.5
_SECONDS_BETWEEN_LOOKS = 0.001

_STARTS_PROGRAM = ("_execute_child", "create_subprocess_exec", "create_subprocess_shell")

_hosts: weakref.WeakValueDictionary[int, Host] = weakref.WeakValueDictionary()
# By the forking thread. A host collected in the child before its turn would take locks of the parent's.
_held_over_fork: dict[int, list[Host]] = {}

resets_in_child: list[Callable[[], None]] = []
"""Run in a forked child, before any thread starts there."""


def track(host: Host) -> None:
    """Have `host` restarted in a forked child, and closed at exit if it has threads."""
    _hosts[id(host)] = host


def spawn(name: str, host: Host, job: Handle) -> Worker:
    """Start a thread that sees `job` to its end. The interpreter's exit waits a moment for it."""
    return Worker(name, _drive, [host], job, is_awaited=True)


def _drive(held: list[Host], job: Handle) -> None:
    """`held` is emptied, so that the thread holds its host only while the job is busy."""
    host: Host | None = held.pop()
    find_host = weakref.ref(host)
    while host is not None and (job := host.call("resume", job)) is not None:
        del host
        job.wait()
        host = find_host()


def _tracked() -> list[Host]:
    # Iterating the dictionary itself would fail if another thread added to it.
    return [host for find in _hosts.valuerefs() if (host := find())]


def _before_fork() -> None:
    prepare_for_fork()
    _held_over_fork[threading.get_ident()] = _tracked()


def _after_fork_in_parent() -> None:
    _held_over_fork.pop(threading.get_ident(), None)


def _is_about_to_exec() -> bool:
    """Return whether this child only starts another program. gevent, uvloop and `preexec_fn` run the hooks there."""
    callers = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_name in _STARTS_PROGRAM for frame, _ in callers)


def _after_fork_in_child() -> None:
    running.clear()
    # Its descriptors would be closed under our threads, and a store would take its end for a crash.
    if _is_about_to_exec():
        return
    for reset in resets_in_child:
        reset()
    for host in _tracked():
        try:
            host.after_fork()
        except Exception:
            logger().exception("watching could not be resumed after a fork")
    _held_over_fork.clear()
    # A child of `multiprocessing` ends without the exit's hooks, and runs only these.
    if util := sys.modules.get("multiprocessing.util"):
        util.register_after_fork(util, lambda _: util.Finalize(None, _report_end_of_child, exitpriority=0))


def _report_end_of_child() -> None:
    for host in _tracked():
        host.report_exit(sys.exc_info()[1])


def _at_exit() -> None:
    """End our threads while the interpreter is whole. It would kill them where they stand, locks held."""
    for host in _tracked():
        host.report_exit(getattr(sys, "last_value", None), otherwise=None)
        if host.needs_threads():
            host.stop()
    for worker in _await_workers(_SECONDS_TO_FINISH):
        worker.interrupt()
    _await_workers(_SECONDS_TO_UNWIND)


def _await_workers(seconds: float) -> list[Worker]:
    """Return those that are still running after `seconds`."""
    deadline = time.monotonic() + seconds
    while workers := [worker for worker in running.copy() if worker.is_awaited and not worker.is_current()]:
        if time.monotonic() >= deadline:
            break
        # Unlike a join, this lets a callback on a greenlet go on.
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return workers


atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
