import queue
import uuid
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytest

from dagstack.config import ByteSize, Config, ConfigError, InMemorySource, JsonSchema, export_schema


@dataclass
class Pool:
    size: int = field(metadata={"description": "How many."})
    idle: timedelta = timedelta(days=400, milliseconds=1)
    buffer: ByteSize = 2048
    key: str = field(default="hunter2", metadata={"secret": True})
    run: str = field(default_factory=lambda: uuid.uuid4().hex)


def test_an_export_has_what_a_dataclass_declares_and_no_default_that_varies() -> None:
    exported = export_schema(Pool)
    fields = exported["properties"]
    assert [fields[name].get("default") for name in ("idle", "buffer", "key", "run")] == [
        "9600h1ms",
        "2KiB",
        None,
        None,
    ]
    assert (fields["size"]["description"], fields["key"]["writeOnly"]) == ("How many.", True)
    assert exported["required"] == ["size"]


def test_a_subscription_holds_changes_to_a_json_schema() -> None:
    schema: JsonSchema[Any] = JsonSchema(export_schema(Pool))
    config = Config.load_from([InMemorySource({"pool": {"size": "3", "idle": "1s"}})])
    config.get_section("pool", schema)["size"] = 0
    assert config.get_section("pool", schema) == {"size": 3, "idle": timedelta(seconds=1), "buffer": 2048}

    heard: queue.Queue[Any] = queue.Queue()
    config.on_section_change("pool", schema, lambda old, new: heard.put(new))
    with pytest.raises(ConfigError, match="expected an integer"):
        config.set("pool.size", "many")
    config.set("pool.size", 4)
    assert heard.get(timeout=120)["size"] == 4
    config.close()


def test_a_file_may_be_yaml_and_an_unusable_one_is_named(tmp_path: Path) -> None:
    file = tmp_path / "schema.yaml"
    file.write_text("type: whole")
    with pytest.raises(ConfigError, match=r"schema\.yaml"):
        JsonSchema.from_file(file)
    file.write_text("properties: {a: {default: 1}}")
    assert Config.load(schema=JsonSchema.from_file(file)).settings() == {"a": 1}


@pytest.mark.parametrize("schema", ["schema.json", Path("schema.json"), {"type": "object"}])
def test_a_bare_path_or_dict_says_what_to_pass(schema: Any) -> None:
    with pytest.raises(TypeError, match="JsonSchema"):
        Config.load_from([InMemorySource({"a": {}})]).get_section("a", schema)
    with pytest.raises(TypeError, match="JsonSchema"):
        Config.load(schema=schema)
