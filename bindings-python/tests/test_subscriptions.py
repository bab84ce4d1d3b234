import asyncio
import contextvars
import itertools
import threading
from datetime import UTC, datetime
from functools import partial
from typing import Annotated
from unittest import mock

import pytest
from pydantic import AfterValidator, BaseModel, PydanticSchemaGenerationError, field_validator

from dagstack.config import ChangeEvent, Config, ConfigError, Store, Subscription
from dagstack.config.subscription import emit_subscription_without_watch_warning


class Login(BaseModel):
    port: int
    password: str = ""

    @field_validator("password")
    @classmethod
    def check(cls, password):
        if password == "interrupt":
            raise KeyboardInterrupt
        if password.startswith("crash"):
            raise LookupError(f"no such {password}")
        return password


def test_an_event_holds_values_and_prints_them_masked(load, heard):
    config = load("password: hunter2")
    subscription = config.on_change("", heard)
    assert repr(subscription) == "Subscription(path='', active=True, inactive_reason=None)"
    before = datetime.now(UTC)
    config.unset("password")
    event = heard.next()
    assert isinstance(event, ChangeEvent)
    assert (event.old_value, event.new_value) == ("hunter2", None)
    assert before <= event.timestamp <= datetime.now(UTC)
    assert repr(event) == (
        "ChangeEvent(path='password', old_value='[MASKED]', new_value=None, source_id='overlay', change_id='2')"
    )


def test_with_nothing_to_watch_a_subscription_is_inactive_and_still_hears(heard, caplog):
    config = Config({"a": 1})
    subscription = config.on_change("a", heard)
    assert (subscription.active, subscription.inactive_reason) == (False, "subscription_without_watch")
    config.set("a", 2)
    assert heard.next().new_value == 2
    emit_subscription_without_watch_warning(path="a", source_ids=["mine"])
    assert [message.startswith("subscription_without_watch: path='a'") for message in caplog.messages] == [True] * 2


def test_a_subscription_of_ones_own_ends_once():
    with Subscription(path="a", active=True, unsubscribe=(end := mock.Mock())) as subscription:
        subscription.unsubscribe()
    end.assert_called_once_with()


def test_a_section_refuses_what_would_break_it(load, heard):
    config = load("db: {port: 1}")
    subscription = config.on_section_change("db", Login, heard)
    with pytest.raises(ConfigError, match="reload_rejected") as raised:
        config.set("db.port", "many")
    assert (raised.value.__cause__.reason, raised.value.__cause__.path) == ("validation_failed", "db.port")
    with pytest.raises(ConfigError, match=r"LookupError: no such \[MASKED\]"):
        config.set("db.password", "crash-hunter2")
    with pytest.raises(KeyboardInterrupt):
        config.set("db.password", "interrupt")
    config.set("db.port", "2")
    assert (heard.next(), config.version) == ((Login(port=1), Login(port=2)), 2)
    subscription.unsubscribe()
    config.set("db.port", "many")


def test_a_failed_subscription_registers_nothing(load, heard):
    config = load("db: {port: many}")
    with pytest.raises(ConfigError, match="validation_failed"):
        config.on_section_change("db", Login, heard)
    with pytest.raises(PydanticSchemaGenerationError):
        config.on_section_change("db", threading.Thread, heard)
    with pytest.raises(ConfigError, match="parse_error"):
        config.on_change("a[", heard)
    config.set("db.port", "more")
    assert not config.status()[0].watched


def test_a_callback_may_call_back_in(load, write, heard):
    config = load("a: 1\nb: 1")

    def callback(event):
        subscription.unsubscribe()
        config.set("b", config.get("a"))
        config.reload()
        config.on_change("b", lambda event: (config.close(), heard(event.new_value)))
        config.set("b", 3)

    subscription = config.on_change("a", callback)
    write("a: 2\nb: 1")
    assert heard.next() == 3


@pytest.mark.parametrize("failure", [ValueError, SystemExit])
def test_a_failing_callback_is_logged_without_secrets_and_called_again(load, heard, caplog, failure):
    def reconnect(event):
        if event.path == "password":
            raise failure(f"from {event.old_value}") from KeyError(event.new_value)
        heard(event)

    config = load("password: hunter2")
    config.on_change("", reconnect)
    config.set("password", "swordfish")
    config.set("a", 1)
    assert heard.next().path == "a"
    [record] = caplog.records
    assert (record.name, record.levelname) == ("dagstack.config.internal", "ERROR")
    assert "in reconnect" in caplog.text
    assert f"{failure.__name__}: from [MASKED]" in caplog.text
    assert "hunter2" not in caplog.text and "swordfish" not in caplog.text


def test_a_slow_callback_delays_nothing_else(load, heard, eventually):
    config, release, slow = load("a: 0"), threading.Event(), []
    config.on_change("a", lambda event: (slow.append(event.new_value), release.wait()))
    config.on_change("a", heard)
    for number in (1, 2, 3):
        config.set("a", number)
        config.reload()
        assert heard.next().new_value == config.get("a") == number
    assert eventually(lambda: slow) == [1]
    release.set()
    eventually(lambda: slow == [1, 2, 3])


def test_unsubscribe_drops_the_rest_of_a_change_under_way(load, heard):
    config, release = load("a: 0\nb: 0"), threading.Event()
    subscription = config.on_change("", lambda event: (heard(threading.current_thread()), release.wait()))
    config.override({"a": 1, "b": 1})
    thread = heard.next()
    subscription.unsubscribe()
    release.set()
    thread.join()
    assert heard.empty()


def test_a_call_that_is_held_up_after_the_core_allowed_it_does_not_start(load, heard):
    config, allowed, resume = load("a: 0"), type(heard)(), threading.Event()

    def hold_up(frame, event, _):
        if event == "call" and frame.f_locals.get("task") == "Deliver":
            allowed(threading.current_thread())
            resume.wait()

    subscription = config.on_change("a", heard)
    threading.setprofile(hold_up)
    config.set("a", 1)
    thread = allowed.next()
    threading.setprofile(None)
    subscription.unsubscribe()
    resume.set()
    thread.join()
    assert heard.empty()


def test_a_thread_that_cannot_start_costs_one_change_only(load, heard, caplog):
    config = load("a: 0")
    config.on_change("a", heard)
    with mock.patch("threading.Thread.start", side_effect=RuntimeError("can't start new thread")):
        config.set("a", 1)
    config.set("a", 2)
    assert heard.next().new_value == 2
    assert "misses a change" in caplog.text


def test_async_callbacks_run_in_order_on_the_loop_that_subscribed(load, write, caplog):
    config, tenant = load("db: {port: 0}"), contextvars.ContextVar("tenant")

    async def main():
        tenant.set("ours")
        calls = asyncio.Queue()

        async def callback(label, old, new):
            calls.put_nowait(("begin", new.port, asyncio.get_running_loop(), tenant.get()))
            await asyncio.sleep(0.01)
            calls.put_nowait((label, new.port))
            if new.port == 1:
                raise asyncio.CancelledError

        config.on_section_change("db", Login, partial(callback, "end"))
        write("db: {port: 1}")
        found = [await calls.get()]
        await asyncio.to_thread(config.set, "db.port", 2)
        found += [await calls.get() for _ in range(3)]
        loop = asyncio.get_running_loop()
        assert found == [("begin", 1, loop, "ours"), ("end", 1), ("begin", 2, loop, "ours"), ("end", 2)]

    asyncio.run(asyncio.wait_for(main(), 60))
    assert ["callback for 'db' failed" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("is_in_flight", [False, True])
def test_an_async_subscription_ends_with_its_loop(load, is_in_flight):
    config = load("db: {port: 0}")

    async def main():
        begun = asyncio.Event()

        async def callback(old, new):
            begun.set()
            await asyncio.Future()

        config.on_section_change("db", Login, callback)
        if is_in_flight:
            config.set("db.port", 1)
            await begun.wait()

    asyncio.run(main())
    if not is_in_flight:
        config.set("db.port", 1)
    config.set("db.port", "no longer validated")


def test_a_coroutine_that_nothing_would_await_is_reported(load, caplog, eventually):
    async def callback(event):
        pass

    config = load("a: 0")
    with pytest.raises(RuntimeError, match="running event loop"):
        config.on_change("a", callback)
    config.on_change("a", lambda event: callback(event))
    config.set("a", 1)
    eventually(lambda: "returned a coroutine" in caplog.text)


@pytest.mark.parametrize("failure", [SystemExit, KeyboardInterrupt])
def test_a_stores_callback_is_called_again_whatever_it_raised(tmp_path, heard, caplog, failure):
    def callback(event):
        heard(event.new_value)
        if event.new_value == 1:
            raise failure

    with Store.open(tmp_path) as store:
        store.register("app", {"type": "integer"}, "App", seed=0)
        store.subscribe(callback, "app")
        store.set("app", 1)
        store.set("app", 2)
        assert [heard.next(), heard.next()] == [1, 2]
    [message] = caplog.messages
    assert message.startswith("the callback for a store failed") and message.endswith(failure.__name__)


def test_a_validator_may_set_a_key_outside_its_section(load, heard):
    config, calls = load("port: 1"), itertools.count()

    def count(port):
        config.set("checks", next(calls))
        return port

    config.on_section_change("port", Annotated[int, AfterValidator(count)], heard)
    config.set("port", 2)
    assert heard.next() == (1, 2)
