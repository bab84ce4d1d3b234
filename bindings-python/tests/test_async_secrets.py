import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dagstack.config import AsyncSecretSource, Config, ConfigError, InMemorySource, SecretValue

TREE = InMemorySource({"a": "${secret:own:a}", "b": "${secret:own:b}"})


class Source:
    scheme, id = "own", "own:async"

    def __init__(self, work=None):
        self.work, self.loops, self.closes = work, set(), 0

    async def resolve_async(self, path, ctx):
        self.loops.add(asyncio.get_running_loop())
        await (self.work() if self.work else asyncio.sleep(0.001))
        return SecretValue(path.upper(), self.id)

    async def close_async(self):
        self.loops.add(asyncio.get_running_loop())
        self.closes += 1


@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("is_on_a_loop", [False, True])
def test_every_call_runs_on_one_loop_which_ends_with_the_config(eager, is_on_a_loop, is_released, eventually):
    source = Source()
    assert isinstance(source, AsyncSecretSource)

    def use():
        with Config.load_from([TREE, source], eager_secrets=eager) as config:
            assert (config.get("a"), Config(config.view()).get("b")) == ("A", "B")
            config.refresh_secrets()

    async def use_on_a_loop():
        use()

    asyncio.run(use_on_a_loop()) if is_on_a_loop else use()
    assert (len(source.loops), source.closes) == (1, 1)
    eventually(is_released)


def test_a_dropped_config_ends_the_loop(is_released, eventually):
    assert Config.load_from([TREE, Source()]).get("a") == "A"
    eventually(is_released)


def test_an_eager_load_fetches_side_by_side():
    both = asyncio.Barrier(2)
    with Config.load_from([TREE, Source(lambda: asyncio.wait_for(both.wait(), 60))], eager_secrets=True) as config:
        assert config.get("") == {"a": "A", "b": "B"}


def test_closing_cancels_a_fetch():
    entered = threading.Event()

    async def hang():
        entered.set()
        await asyncio.Event().wait()

    with ThreadPoolExecutor() as pool:
        with Config.load_from([TREE, Source(hang)]) as config:
            read = pool.submit(config.get, "a")
            assert entered.wait(60)
        assert read.exception(60).reason == "secret_backend_unavailable"


def test_an_interrupt_cancels_a_fetch(eventually):
    cancelled = threading.Event()

    async def hang():
        try:
            await asyncio.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with Config.load_from([TREE, Source(hang)]) as config:
            with pytest.raises(KeyboardInterrupt):
                config.get("a")
            assert cancelled.wait(60)
    finally:
        signal.signal(signal.SIGUSR1, previous)


@pytest.mark.parametrize("failure", [OSError(), asyncio.CancelledError(), SystemExit()])
def test_a_failure_is_an_outage_and_leaves_the_loop_running(failure):
    async def fail():
        raise failure

    with Config.load_from([TREE, source := Source(fail)]) as config:
        with pytest.raises(ConfigError, match="secret_backend_unavailable"):
            config.get("a")
        source.work = None
        assert config.get("a") == "A"


def test_a_source_that_reads_its_own_scheme_fails_and_does_not_hang():
    async def read_own():
        config.get("b")

    with Config.load_from([TREE, Source(read_own)]) as config, pytest.raises(ConfigError, match="wait for itself"):
        config.get("a")


def test_a_child_fetches_for_itself_while_its_parent_is_fetching_and_both_exit(run_python):
    program = """
import asyncio, os, signal, sys, threading, warnings
from dagstack.config import Config, SecretRef, SecretValue
warnings.filterwarnings("ignore", ".*multi-threaded.*")
parent, entered = os.getpid(), threading.Event()
class Source:
    id = "own"
    async def resolve_async(self, path, ctx):
        if os.getpid() == parent and path == "slow":
            entered.set()
            await asyncio.Event().wait()
        return SecretValue(path, self.id)
config = Config({name: SecretRef("own", name) for name in ("slow", "quick")}, secret_sources={"own": Source()})
threading.Thread(target=config.get, args=["slow"], daemon=True).start()
entered.wait()
if (pid := os.fork()) == 0:
    signal.alarm(50)
    with config:
        sys.exit(config.get("slow") != "slow")
print(os.waitpid(pid, 0)[1], config.get("quick"))
"""
    assert run_python(program) == "0 quick\n"
