import gc
import os
import shutil
import threading
import time
from unittest import mock

import pytest

from dagstack.config import Config, ConfigError, InMemorySource, WatchableSource


class Remote:
    id, interpolate = "remote", False

    def __init__(self):
        self.load = mock.Mock(return_value={"a": 0})
        self.stop, self.close = mock.Mock(), mock.Mock()

    def watch(self, callback):
        self.changed = callback
        return self.stop


def test_each_kind_of_save_is_one_change(load, write, heard):
    config = load("a: 0")
    config.on_change("", heard)

    def rename():
        os.replace(write("a: 2", "next.tmp"), "app.yaml")

    def save_the_same_bytes_and_add_a_layer():
        write("a: 2")
        write("a: 3", "app.local.yaml")

    saves = [lambda: write("a: 1"), rename, save_the_same_bytes_and_add_a_layer, lambda: os.remove("app.local.yaml")]
    for version, (save, value) in enumerate(zip(saves, [1, 2, 3, 2], strict=True), start=2):
        save()
        event = heard.next()
        assert (event.new_value, event.change_id) == (value, str(version))


def test_each_swap_of_a_mounted_directory_is_one_change(write, heard):
    def swap(number):
        os.mkdir(f"..{number}")
        write(f"a: {number}", f"..{number}/app.yaml")
        os.symlink(f"..{number}", "..data_tmp")
        os.replace("..data_tmp", "..data")

    swap(0)
    os.symlink("..data/app.yaml", "app.yaml")
    with Config.load("app.yaml") as config:
        config.on_change("", heard)
        for number in (1, 2, 3):
            swap(number)
            shutil.rmtree(f"..{number - 1}")
            event = heard.next()
            assert (event.new_value, event.change_id) == (number, str(number + 1))


def test_a_stalled_writer_is_waited_for(load, heard):
    config = load("a: 0\nb: 0")
    config.on_change("", heard)
    with open("app.yaml", "w") as file:
        print("a: 1", file=file, flush=True)
        time.sleep(6)
        print("b: 1", file=file)
    assert [(event.new_value, event.change_id) for event in (heard.next(), heard.next())] == [(1, "2")] * 2


def test_a_users_source_reports_by_loading_or_with_a_tree(heard, caplog, eventually):
    source = Remote()
    assert isinstance(source, WatchableSource) and not isinstance(InMemorySource({}), WatchableSource)
    with Config.load_from([source]) as config:
        assert config.on_change("a", heard).active
        source.load.return_value = {"a": 1}
        source.changed()
        assert heard.next().new_value == 1

        source.load.side_effect = OSError("cannot reach postgres://app:hunter2@db")
        source.changed()
        eventually(lambda: "cannot reach" in caplog.text)
        assert "hunter2" not in caplog.text
        assert [(each.healthy, each.last_error.source_id) for each in config.status()] == [(False, "remote")]

        source.changed({"a": 2})
        assert heard.next().new_value == 2
    config.close()
    source.changed({"a": 3})
    assert (source.stop.call_count, source.close.call_count, config.get("a")) == (1, 1, 2)


def test_a_slow_load_does_not_undo_a_later_report(heard):
    source = Remote()
    with Config.load_from([source]) as config:
        config.on_change("", heard)

        def overtaken():
            source.changed({"a": 2})
            assert heard.next().new_value == 2
            return {"a": 1}

        source.load.side_effect = overtaken
        source.changed()
        time.sleep(0.2)
        assert (config.version, config.status()[0].healthy) == (2, True)


@pytest.mark.parametrize("ends_during_the_reload", [False, True])
def test_a_slow_load_of_a_watch_does_not_undo_a_later_reload(heard, ends_during_the_reload):
    source, marker = Remote(), Remote()
    marker.id, marker.load.return_value = "marker", {}
    entered, release = threading.Event(), threading.Event()

    def older():
        entered.set()
        assert release.wait(60)
        return {"a": 1}

    def end_the_older_load():
        release.set()
        watcher.join()
        # Reports are applied in order, so once this one is heard, the older load has been dealt with.
        marker.changed({"done": True})
        heard.next()

    def newer():
        if ends_during_the_reload:
            end_the_older_load()
        return {"a": 2}

    with Config.load_from([source, marker]) as config:
        config.on_change("done", heard)
        source.load.side_effect = older
        (watcher := threading.Thread(target=source.changed)).start()
        assert entered.wait(60)
        source.load.side_effect = newer
        config.reload()
        if not ends_during_the_reload:
            end_the_older_load()
        assert config.get("a") == 2


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        (ConfigError(path="a", reason="missing", details="d"), "missing"),
        (OSError(), "source_unavailable"),
        ({"a": b""}, "type_mismatch"),
    ],
)
def test_a_users_source_that_fails_rejects_the_reload(outcome, reason):
    source = Remote()
    config = Config.load_from([source])
    source.load.side_effect = [outcome]
    with pytest.raises(ConfigError, match="reload_rejected") as raised:
        config.reload()
    assert (raised.value.__cause__.reason, raised.value.__cause__.source_id) == (reason, "remote")


def test_a_failing_watch_or_close_is_logged_and_stops_no_other(caplog, eventually):
    broken, sound = Remote(), Remote()
    broken.watch, broken.close = mock.Mock(side_effect=OSError("no watch")), mock.Mock(side_effect=OSError("no close"))
    with Config.load_from([broken, sound], watch=True):
        eventually(lambda: "no watch" in caplog.text)
    assert "no close" in caplog.text
    assert (sound.stop.call_count, sound.close.call_count) == (1, 1)


def test_closing_releases_every_thread_and_descriptor(write, heard, is_released, eventually):
    for number in range(200):
        with Config.load(write("a: start")) as config:
            config.on_change("a", heard)
            assert not is_released()
            write(f"a: {number}")
            assert heard.next().new_value == number
        assert "dagstack-apply" not in [thread.name for thread in threading.enumerate()]
    eventually(is_released)


def test_a_dropped_config_watches_for_as_long_as_its_scope_lives(write, is_released, eventually):
    source = Remote()
    config = Config.load_from([source], watch=True)
    scope = Config.load(write("db: {a: 0}"), watch=True).scope("db")
    source.cycle = config
    closed = source.close
    del config, source
    gc.collect()
    closed.assert_called_once_with()
    write("db: {a: 1}")
    eventually(lambda scope=scope: scope.get("a") == 1)
    view = scope.view()
    del scope
    eventually(is_released)
    assert view.get("a") == 1


def test_a_dropped_config_watches_for_as_long_as_it_is_subscribed(write, heard, is_released, eventually):
    subscription = Config.load(write("a: 0")).on_change("a", heard)
    gc.collect()
    write("a: 1")
    assert heard.next().new_value == 1
    subscription.unsubscribe()
    eventually(is_released)
