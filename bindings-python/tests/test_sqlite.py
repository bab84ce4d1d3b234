"""The application uses the same database through its own copy of SQLite, and keeps its locks and its writes."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from dagstack.config import Config, ConfigError, SqlSource

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX locks")
in_both_modes = pytest.mark.parametrize("mode", ["delete", "wal"])

TRY_TO_WRITE = """
import sqlite3
try:
    sqlite3.connect("app.db", timeout=0).execute("BEGIN IMMEDIATE")
    print("free")
except sqlite3.OperationalError as error:
    print(error)
"""


def connect():
    return closing(sqlite3.connect("app.db", isolation_level=None, timeout=60))


def create(mode):
    with connect() as database:
        database.executescript(f"""
            PRAGMA journal_mode = {mode};
            CREATE TABLE settings (key TEXT PRIMARY KEY, value);
            INSERT INTO settings VALUES ('a', 0), ('b', 0);
            CREATE TABLE orders (item);
        """)


def load(watch=None, timeout=60):
    source = SqlSource("sqlite:app.db", "settings", poll_interval=0.01, timeout=timeout)
    return Config.load_from([source], watch=watch)


def wait_for(config, value):
    deadline = time.monotonic() + 60
    while config.get_int("a") != value:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@in_both_modes
def test_the_applications_write_lock_outlasts_polls_reloads_and_a_close(mode, run_python):
    create(mode)
    with connect() as database, load() as config:
        database.execute("UPDATE settings SET value = 1")
        database.execute("BEGIN IMMEDIATE")
        wait_for(config, 1)
        for step in [config.reload, config.close, lambda: load().close()]:
            step()
            assert run_python(TRY_TO_WRITE) == "database is locked\n"
        database.execute("COMMIT")
        assert run_python(TRY_TO_WRITE) == "free\n"


@in_both_modes
def test_commits_after_a_close_survive_a_kill(mode):
    create(mode)
    program = """
import os, signal, sqlite3, subprocess, sys
from dagstack.config import Config, SqlSource

database = sqlite3.connect("app.db", isolation_level=None)
database.execute("INSERT INTO orders VALUES ('before')")
Config.load_from([SqlSource("sqlite:app.db", "settings")]).close()
# A process that takes itself for the last user of the database removes the log.
visit = "import sqlite3; db = sqlite3.connect('app.db'); db.execute('SELECT * FROM orders').fetchall(); db.close()"
subprocess.run([sys.executable, "-c", visit], check=True)
for _ in range(10):
    database.execute("INSERT INTO orders VALUES ('after')")
os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == -signal.SIGKILL
    with connect() as database:
        assert database.execute("SELECT count(*) FROM orders").fetchone() == (11,)


def test_a_read_waits_for_the_applications_transaction():
    create("delete")
    with connect() as database:
        database.execute("BEGIN EXCLUSIVE")
        with pytest.raises(ConfigError, match="locked"):
            load(timeout=0.05)


@in_both_modes
def test_each_read_sees_whole_transactions_while_the_application_writes(mode):
    create(mode)
    rounds = 150

    def write():
        for value in range(1, rounds + 1):
            # In WAL mode, the last connection to close removes the log and its index.
            with connect() as database:
                database.executescript(f"""
                    PRAGMA synchronous = OFF;
                    BEGIN IMMEDIATE;
                    UPDATE settings SET value = {value} WHERE key = 'a';
                    INSERT INTO orders VALUES (zeroblob(20000));
                    UPDATE settings SET value = {value} WHERE key = 'b';
                    COMMIT;
                    PRAGMA wal_checkpoint({"TRUNCATE" if value % 7 == 0 else "PASSIVE"});
                """)

    writer = threading.Thread(target=write)
    with load(watch=False) as config:
        writer.start()
        seen = 0
        while writer.is_alive():
            config.reload()
            assert config.get_int("a") == config.get_int("b") >= seen
            seen = config.get_int("a")
        config.reload()
        assert config.get_int("a") == rounds
    with connect() as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_long_log_is_read_and_is_left_to_the_application_to_remove():
    create("wal")
    with connect() as database:
        with load() as config:
            database.execute("PRAGMA wal_autocheckpoint = 0")
            # The index of so many pages has several regions.
            database.execute("INSERT INTO orders VALUES (zeroblob(40000000))")
            database.execute("UPDATE settings SET value = 1")
            wait_for(config, 1)
        assert Path("app.db-wal").exists()
    assert not Path("app.db-wal").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it counts descriptors in /proc")
@in_both_modes
def test_descriptors_do_not_pile_up(mode):
    def open_files():
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if descriptor.readlink().parent == Path.cwd():
                    yield descriptor.readlink().name

    for _ in range(10):
        Path("app.db").unlink(missing_ok=True)
        create(mode)
        for _ in range(3):
            load(watch=False).close()
            with connect() as database:
                database.execute("UPDATE settings SET value = value + 1")
    load(watch=False).close()
    assert sorted(open_files()) == (["app.db", "app.db-shm"] if mode == "wal" else ["app.db"])


def test_a_forked_child_does_not_keep_its_dead_parents_locks():
    create("wal")
    program = """
import os, sys
from dagstack.config import Config, SqlSource

config = Config.load_from([SqlSource("sqlite:app.db", "settings")])
if os.fork() == 0:
    config.reload()
    config.close()
    print("closed", flush=True)
    sys.stdin.read()
os._exit(0)
"""
    command = [sys.executable, "-W", "ignore", "-c", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        assert (parent.wait(60), parent.stdout.readline()) == (0, "closed\n")
        with connect() as database:
            assert database.execute("PRAGMA journal_mode = delete").fetchone() == ("delete",)


@in_both_modes
def test_a_crashed_writers_changes_are_never_read(mode):
    create(mode)
    program = """
import os, sqlite3
database = sqlite3.connect("app.db", isolation_level=None)
database.executescript('''
    UPDATE settings SET value = 1;
    PRAGMA cache_size = 1;
    BEGIN;
    UPDATE settings SET value = 2;
    INSERT INTO orders VALUES (zeroblob(1000000));
''')
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    if mode == "delete":
        # Only a writer can roll the journal back.
        with pytest.raises(ConfigError, match="readonly"):
            load()
        with connect() as database:
            database.execute("SELECT * FROM settings").fetchall()
    with load() as config:
        assert config.get_int("a") == 1


def test_a_user_who_may_only_read_follows_a_log(write):
    write("a: 0")
    create("wal")
    program = """
import os, sys
from dagstack.config import Config, SqlSource

source = SqlSource(f"sqlite:{sys.argv[1]}", "settings")
if os.getuid() == 0:
    # The other user may be unable to read the modules that a first load imports.
    Config.load("app.yaml", watch=True).close()
    os.setuid(65534)
with Config.load_from([source]) as config:
    print(config.get_int("a"), flush=True)
    sys.stdin.read()
    config.reload()
    print(config.get_int("a"))
"""
    # Another user cannot enter the test's own directory.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        path = shutil.move("app.db", folder)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("UPDATE settings SET value = 1")
            for file in Path(folder).iterdir():
                file.chmod(0o444)
            command = [sys.executable, "-c", program, path]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
                assert reader.stdout.readline() == "1\n"
                database.execute("UPDATE settings SET value = 2")
                assert reader.communicate(timeout=60)[0] == "2\n"


def test_the_logs_index_gets_the_databases_permissions():
    create("wal")
    Path("app.db").chmod(0o660)
    mask = os.umask(0o077)
    try:
        with load():
            assert Path("app.db-shm").stat().st_mode & 0o777 == 0o660
    finally:
        os.umask(mask)
