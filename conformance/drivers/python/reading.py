"""The requests on a reader."""

from dagstack.config import (
    Explanation,
    Reader,
)
from dagstack.config.canonical_json import canonical_json_dumps
from schemas import SCHEMAS
from values import Json, decode, encode, options

GETTERS = {
    "has",
    "get",
    "get_list",
    "get_string",
    "get_int",
    "get_number",
    "get_bool",
    "get_duration",
    "get_bytes",
}


def read(reader: Reader, request: Json) -> object:
    match request["op"]:
        case getter if getter in GETTERS:
            default = [decode(request["default"])] if "default" in request else []
            return encode(getattr(reader, getter)(request["path"], *default))
        case "get_section":
            return encode(reader.get_section(request["path"], SCHEMAS[request["schema"]]))
        case "settings":
            return encode(reader.settings())
        case "snapshot":
            return encode(reader.snapshot(**options(request, "include_secrets")))
        case "explain":
            return encode_explanation(reader.explain(request["path"]))
        case "version":
            return encode(reader.version)
        case "source_ids":
            return reader.source_ids()
        case "canonical_json":
            return canonical_json_dumps(reader.get(request["path"]))
    raise ValueError(f"unknown op: {request['op']}")


def encode_explanation(explanation: Explanation) -> Json:
    return {
        "value": encode(explanation.value),
        "source_id": explanation.source_id,
        "line": explanation.line,
        "column": explanation.column,
        "variables": explanation.variables,
        "env_file_lines": explanation.env_file_lines,
        "overridden": [encode_explanation(lower) for lower in explanation.overridden],
        "absent": explanation.absent,
        "pending": explanation.pending and encode_explanation(explanation.pending),
    }
