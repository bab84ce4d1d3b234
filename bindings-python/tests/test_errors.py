import copy
import errno
import pickle

import pytest

from dagstack.config import Config, ConfigError, ConfigErrorReason


def test_printed_forms():
    error = ConfigError(path="a", reason=ConfigErrorReason.MISSING, details="d", source_id="s")
    assert str(error) == "missing at 'a': d: source='s'"
    assert repr(error) == "ConfigError(path='a', reason='missing', details='d', source_id='s')"
    assert str(ConfigError(path="", reason="parse_error", details="d")) == "parse_error: d"


@pytest.mark.parametrize("duplicate", [copy.copy, lambda it: pickle.loads(pickle.dumps(it))])
def test_an_error_survives_duplication(write, duplicate):
    with pytest.raises(ConfigError) as raised:
        Config.load(write("a: 1\na: 2"))
    raised.value.add_note("at start-up")
    clone = duplicate(raised.value)
    assert (type(clone), str(clone)) == (ConfigError, str(raised.value))
    assert vars(clone) == vars(raised.value)
    assert (clone.reason, clone.line, clone.column) == (ConfigErrorReason.PARSE_ERROR, 2, 1)


def test_an_unreadable_file_chains_the_os_error():
    with pytest.raises(ConfigError) as raised:
        Config.load("absent.yaml")
    assert isinstance(raised.value.__cause__, FileNotFoundError)
    assert raised.value.__cause__.errno == errno.ENOENT
