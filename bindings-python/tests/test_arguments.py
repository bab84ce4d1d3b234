import argparse
from dataclasses import dataclass
from pathlib import Path

import click
import pytest

from dagstack.config import Config, ConfigError, parse_args

FILE = "port: 80\ndebug: true\ncolour: true\nhosts: [file]\nroot: /file\ndb: {pool_size: 1}\ntarget: file\n"


@pytest.fixture
def parser():
    parser = argparse.ArgumentParser()
    parser.add_argument("-p", "--port", type=int, default=8080)
    parser.add_argument("--debug", action="store_true")
    parser.add_argument("-q", dest="colour", action="store_false")
    parser.add_argument("--hosts", nargs="*", default=["parser"])
    parser.add_argument("--root", type=Path, default="/parser")
    parser.add_argument("--verbose", action="count", default=0)
    serve = parser.add_subparsers(dest="command").add_parser("serve", aliases=["s"])
    serve.add_argument("--db-pool-size", type=int, default=9)
    serve.add_argument("target", nargs="?", default="parser")
    return parser


@pytest.mark.parametrize("words", [[], ["serve"], ["--verbose"]])
def test_an_option_that_was_not_given_overrides_nothing(load, parser, words):
    args = parse_args(parser, words)
    assert vars(args) == vars(parser.parse_args(words))
    assert load(FILE, args=args).get("") == load(FILE).get("")


def test_a_given_option_overrides_even_with_the_value_of_its_default(load, parser):
    words = ["-p8080", "-q", "--hosts", "a,b", "c", "--ro", "/x", "s", "--db-pool-size", "9", "here"]
    config = load(FILE, args=parse_args(parser, words))
    assert config.get("") == {
        "port": 8080,
        "debug": True,
        "colour": False,
        "hosts": ["a,b", "c"],
        "root": "/x",
        "db": {"pool_size": 9},
        "target": "here",
    }
    assert (config.explain("port").source_id, list(config.explain("port").variables)) == ("args", ["--port"])


def test_a_namespace_that_cannot_tell_its_defaults_is_refused(load, parser):
    with pytest.raises(TypeError, match=r"parse_args\(parser\)"):
        load(FILE, args=parser.parse_args([]))


def test_a_mapping_gives_all_but_its_nones(load):
    config = load(FILE, args={"port": None, "db_pool_size": 2, "config": "app.yaml"})
    assert (config.get("port"), config.get("db.pool_size"), config.has("config")) == (80, 2, False)


def test_one_string_is_refused(load):
    with pytest.raises(TypeError, match="takes a list"):
        load(FILE, args="--port 1")


def test_help_is_printed_and_ends_the_program_even_without_the_file(capsys, monkeypatch):
    @dataclass
    class Settings:
        port: int = 8080

    monkeypatch.setattr("sys.argv", ["/srv/shop.py"])
    with pytest.raises(SystemExit) as ended:
        Config.load("absent.yaml", schema=Settings, args=["--help"])
    assert ended.value.code == 0
    printed = capsys.readouterr().out
    assert printed.startswith("Usage: shop.py [OPTIONS]")
    assert "--port <integer>  [default: 8080]" in printed


def test_an_unknown_option_is_an_error(load):
    with pytest.raises(ConfigError, match="the nearest is --port"):
        load(FILE, args=["--prot", "1"])


def test_only_the_options_that_click_was_given_count(load):
    @click.group()
    @click.option("--port", default=8080)
    def tool(**_): ...

    @tool.command()
    @click.option("--debug", is_flag=True)
    @click.option("--hosts", multiple=True)
    @click.option("--target", default="parser")
    @click.pass_context
    def serve(context, **_):
        return load(FILE, args=context), load(FILE, args={"hosts": context.params["hosts"]})

    config, of_mapping = tool(["--port", "81", "serve", "--target", "typed"], standalone_mode=False)
    assert [config.get(key) for key in ("port", "debug", "hosts", "target")] == [81, True, ["file"], "typed"]
    assert of_mapping.get("hosts") == ["file"]
