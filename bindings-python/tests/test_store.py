import asyncio
import queue
import subprocess
import sys
import textwrap
import threading

import pytest

from dagstack.config import Config, Store, StoreError


@pytest.fixture
def store(tmp_path):
    with Store.open(tmp_path, variables=["WORD"]) as opened:
        opened.register("app", {"type": "object"}, "App", seed={"n": 0})
        yield opened


def run(program, *arguments):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_env_stands_in_for_the_process_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "process")
    heard = queue.SimpleQueue()
    with Store.open(tmp_path, variables=["WORD"], env={"WORD": "given"}) as store:
        store.register("app", {"type": "string"}, "App", seed="first")
        store.subscribe(heard.put, events=["updated"])
        store.set("app", "${WORD}")
        with Config.load_from([store.source(["app"])]) as config:
            assert [store.get("app"), config.get("app"), heard.get(timeout=20).new_value] == ["given"] * 3


def test_an_async_callback_runs_on_the_loop_that_subscribed(store):
    async def main():
        heard = asyncio.Queue()

        async def hear(event):
            await heard.put((event.new_value, threading.current_thread()))

        with store.subscribe(hear, "app"):
            await asyncio.to_thread(store.set, "app", {"n": 1})
            return await asyncio.wait_for(heard.get(), 30)

    assert asyncio.run(main()) == ({"n": 1}, threading.current_thread())


def test_a_failing_callback_is_logged_without_the_values(store, caplog, monkeypatch):
    monkeypatch.setenv("WORD", "correct-horse")
    heard = queue.Queue()

    def hear(event):
        heard.put(event.revision)
        raise ValueError(f"cannot use {event.new_value.get('greeting')}")

    store.subscribe(hear)
    store.set("app", {"greeting": "${WORD}"})
    store.set("app", {})
    assert [heard.get(timeout=30), heard.get(timeout=30)] == [2, 3]
    assert "cannot use [MASKED]" in caplog.text
    assert "correct-horse" not in caplog.text


def test_an_error_has_its_code_and_fields(store):
    with pytest.raises(StoreError) as raised:
        store.set("app", [])
    assert (raised.value.code, [field.path for field in raised.value.fields]) == ("SCHEMA_INVALID", [""])


def test_parent_and_child_both_hear_after_a_fork_and_exit_unclosed(tmp_path):
    program = """
        import os, queue, sys
        from dagstack.config import Store

        store = Store.open(sys.argv[1])
        store.register("app", {"type": "integer"}, "App", seed=0)
        heard = queue.Queue()
        store.subscribe(lambda event: heard.put(event.new_value), "app")
        child = os.fork()
        if child == 0:
            store.set("app", 7)
        value = heard.get(timeout=30)
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print(value)
    """
    assert run(program, tmp_path) == "7\n7\n"
