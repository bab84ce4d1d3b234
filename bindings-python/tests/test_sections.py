import enum
import traceback
from collections import OrderedDict, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlsplit

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    Json,
    OnErrorOmit,
    RootModel,
    SecretStr,
    StrictInt,
    TypeAdapter,
    WrapValidator,
    model_validator,
)
from typing_extensions import TypedDict

from dagstack.config import Config, ConfigError

T = TypeVar("T")
Level = enum.IntEnum("Level", "LOW HIGH")
Access = enum.IntFlag("Access", "READ WRITE")


class Mode(enum.Enum):
    DEV = "dev"

    @classmethod
    def _missing_(cls, value):
        return cls.__members__.get(value.upper())


class Server(BaseModel):
    host: str
    port: StrictInt


@dataclass
class Retry:
    wait: timedelta


class Limits(TypedDict):
    wait: timedelta


class Backoff(NamedTuple):
    wait: timedelta
    jitter: bool = False


class Box(BaseModel, Generic[T]):
    item: T


class Node(BaseModel):
    wait: timedelta
    children: list["Node"] = []


class Disk(BaseModel):
    kind: Literal["disk"]
    size: StrictInt


class Bucket(BaseModel):
    kind: Literal["bucket"]
    size: str
    bucket: dict[str, str] = {}


Store = Annotated[Disk | Bucket, Field(discriminator="kind")]
SECOND = timedelta(seconds=1)


def section(value, schema):
    return Config({"s": value}).get_section("s", schema)


def failure(value, schema):
    with pytest.raises(ConfigError) as raised:
        section(value, schema)
    return raised.value


# Pydantic alone reads neither "1s" as a duration nor "1" as a strict integer.
@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (Server, {"host": "1", "port": "1"}, Server(host="1", port=1)),
        (Retry, {"wait": "1s"}, Retry(SECOND)),
        (Limits, {"wait": "1s"}, {"wait": SECOND}),
        (Backoff, ["1s"], Backoff(SECOND)),
        (Backoff, {"wait": "1s", "jitter": "yes"}, Backoff(SECOND, True)),
        (Box[timedelta], {"item": "1s"}, Box(item=SECOND)),
        (RootModel[list[timedelta]], ["1s"], RootModel[list[timedelta]]([SECOND])),
        (list[timedelta | None], ["1s", None], [SECOND, None]),
        (Sequence[timedelta], ["1s"], [SECOND]),
        (frozenset[timedelta], ["1s"], {SECOND}),
        (deque[timedelta], ["1s"], deque([SECOND])),
        (tuple[timedelta, ...], ["1s"], (SECOND,)),
        (tuple[str, timedelta], ["1s", "1s"], ("1s", SECOND)),
        (Mapping[int, timedelta], {"404": "1s"}, {404: SECOND}),
        (OrderedDict[str, timedelta], {"a": "1s"}, {"a": SECOND}),
        (defaultdict[str, list[timedelta]], {"a": ["1s"]}, {"a": [SECOND]}),
        (list[StrictInt | timedelta], ["1", "1s"], [1, SECOND]),
        (int | str, "1", "1"),
        (Literal[1, 2] | Literal["auto"], "2", 2),
        (Level, "2", Level.HIGH),
        (Access, "3", Access.READ | Access.WRITE),
        (Mode, "Dev", Mode.DEV),
        (Store, {"kind": "disk", "size": "1"}, Disk(kind="disk", size=1)),
        (Store, {"kind": "bucket", "size": "1"}, Bucket(kind="bucket", size="1")),
        (Server | Retry, {"wait": "1s"}, Retry(SECOND)),
        (Annotated[timedelta, AfterValidator(lambda wait: 2 * wait)], "1s", 2 * SECOND),
        (
            Annotated[Retry, WrapValidator(lambda data, rest: rest(data))],
            {"wait": "1s"},
            Retry(SECOND),
        ),
        (Annotated[bool | None, BeforeValidator(lambda text: text == "true")], "true", True),
        (Annotated[list[int], BeforeValidator(lambda text: text.split(","))], "1,2", [1, 2]),
        (Annotated[str, BeforeValidator(str)], 1, "1"),
        (Annotated[str, Field(coerce_numbers_to_str=True)], 1, "1"),
        (Annotated[timedelta, ["unhashable"]], "1s", SECOND),
        (list[OnErrorOmit[timedelta]], ["1s", "soon"], [SECOND]),
        (Decimal, "0.10", Decimal("0.10")),
        (date, "2024-01-31", date(2024, 1, 31)),
        (Path, "/srv", Path("/srv")),
        (ByteSize, "1KiB", 1024),
        (Json[list[int]], "[1]", [1]),
        (SecretStr, "0123", SecretStr("0123")),
        (Any, {"a": "1"}, {"a": "1"}),
    ],
)
def test_strings_convert_to_the_schemas_types(schema, value, expected):
    assert section(value, schema) == expected


@pytest.mark.parametrize(
    ("schema", "value", "reason", "path"),
    [
        (bool, "on", "validation_failed", "s"),
        (int, "1_000", "validation_failed", "s"),
        (timedelta, "PT1S", "validation_failed", "s"),
        (SecretStr, 123, "type_mismatch", "s"),
        (list[Server], [{"host": 1, "port": 1}], "type_mismatch", "s[0].host"),
        (dict[str, Server], {"a.b": {"host": "h"}}, "validation_failed", r"s.a\.b.port"),
        (dict[int, str], {"x": "y"}, "validation_failed", "s.x"),
        (Store, {"kind": "disk"}, "validation_failed", "s.size"),
        (Store, {"kind": "bucket", "bucket": {"size": "1"}}, "validation_failed", "s.size"),
        (list[date | Decimal], ["x"], "validation_failed", "s[0]"),
    ],
)
def test_a_failure_names_a_path_in_the_data(schema, value, reason, path):
    error = failure(value, schema)
    assert (error.reason, error.path) == (reason, path)


def test_recursive_models():
    node = section({"wait": "2s", "children": [{"wait": "1s"}]}, Node)
    assert node.children[0].wait == SECOND


def test_aliases_and_extra_fields():
    class Aliased(BaseModel):
        model_config = ConfigDict(populate_by_name=True, extra="allow")
        __pydantic_extra__: dict[str, timedelta]
        a: timedelta = Field(alias="A")
        b: timedelta = Field(alias="B")
        c: timedelta = Field(validation_alias=AliasChoices("x", "y"))
        d: timedelta = Field(validation_alias=AliasPath("deep", "d"))

    value = {"A": "1s", "b": "1s", "y": "1s", "more": "1s"}
    found = section(value | {"deep": {"d": "1s"}}, Aliased)
    assert dict(found) == dict.fromkeys(["a", "b", "c", "d", "more"], SECOND)


def test_an_alias_path_fails_at_its_first_absent_step():
    class Nested(BaseModel):
        port: int = Field(validation_alias=AliasPath("listen", "port"))

    assert failure({}, Nested).path == "s.listen"
    assert failure({"listen": {}}, Nested).path == "s.listen.port"


def test_a_model_that_is_not_built_yet():
    class Deferred(BaseModel):
        model_config = ConfigDict(defer_build=True)
        wait: timedelta

    assert section({"wait": "1s"}, Deferred).wait == SECOND


def test_an_overridden_model_validate_is_called():
    class Wrapped(Server):
        @classmethod
        def model_validate(cls, data):
            return super().model_validate({"host": "given"} | data)

    assert section({"port": "1"}, Wrapped).host == "given"


def test_equal_unions_in_another_order_are_other_schemas():
    for schema in (list[Decimal | Path], list[Path | Decimal]):
        assert section(["1"], schema) == TypeAdapter(schema).validate_python(["1"])


def test_each_call_gives_new_objects():
    class Greedy(BaseModel):
        items: Any

        @model_validator(mode="before")
        @classmethod
        def append(cls, data):
            data["items"].append(2)
            return data

    config = Config({"items": [1]})
    assert [config.get_section("", Greedy).items for _ in range(3)] == [[1, 2]] * 3


@pytest.mark.parametrize("size", [1, 4_000, 20_000])
def test_repeated_reads_share_nothing_and_keep_paths_and_schemas_apart(size):
    tree = {name: [{"items": [name] * size}] for name in "abc"}
    config = Config(tree | {"n": "1"})
    for name in "abcabccc":
        found = config.get_section(name, Any)
        assert found == tree[name]
        found[0]["items"].clear()
        assert (config.get_section("n", str), config.get_section("n", StrictInt)) == ("1", 1)


def test_a_failure_is_the_same_each_time():
    config = Config({"a": {"host": "h"}, "b": {"port": "x"}})
    for path in "ab":
        with pytest.raises(ConfigError) as first:
            config.get_section(path, Server)
        with pytest.raises(ConfigError) as second:
            config.get_section(path, Server)
        assert str(first.value) == str(second.value)


def test_pydantics_error_and_its_input_are_not_shown():
    def refuse(password):
        raise ValueError(f"{password} is weak")

    value = {"password": "hunter2"}
    error = failure(value, dict[str, Annotated[str, AfterValidator(refuse)]])
    assert error.__cause__ is error.__context__ is None
    assert "is weak" in error.details
    assert "hunter2" not in "".join(traceback.format_exception(error))


def test_a_bug_in_a_validator_is_not_disguised():
    with pytest.raises(ZeroDivisionError):
        section(0, Annotated[int, AfterValidator(lambda number: 1 / number)])


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("code: sesame/é!", lambda login: login.code.get_secret_value()),
        ("code: sesame/é!", lambda login: quote(login.code.get_secret_value(), safe="")),
        ("url: pg://app:sesame%2F%C3%A9@db", lambda login: unquote(urlsplit(login.url).password)),
    ],
)
def test_a_validator_cannot_quote_a_secret_of_its_section(load, written, quoted):
    class Login(BaseModel):
        code: SecretStr = SecretStr("")
        url: str = ""

        @model_validator(mode="after")
        def refuse(self):
            raise ValueError(f"<{quoted(self)}> is weak")

    with pytest.raises(ConfigError, match=r"<\[MASKED\]> is weak"):
        load(f"login:\n  {written}").get_section("login", Login)
