"""Answers the conformance runner's requests, as conformance/README.md lays down."""

import contextlib
import io
import json
import logging
import os
import sys
import traceback

from dagstack.config import (
    Config,
    ConfigError,
    ResolveContext,
    StoreError,
)
from dagstack.config.canonical_json import canonical_json_dumps
from flags import rollback_violations
from live import Session
from schemas import SCHEMAS
from sources import Sources
from store import Stores
from values import Json, decode, options, printed


class Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


class Driver:
    def __init__(self) -> None:
        self.session: Session | None = None
        self.sources = Sources({}, {})
        self.stores = Stores()
        self.warnings = Warnings()
        logging.getLogger("dagstack.config.internal").addHandler(self.warnings)

    def reply(self, request: Json) -> Json:
        try:
            # A load may print its help, which is no reply.
            with contextlib.redirect_stdout(io.StringIO()):
                return {"ok": self.answer(request)}
        except SystemExit as ended:
            assert isinstance(ended.__cause__, ConfigError)
            return {"error": encode_error(ended.__cause__)}
        except ConfigError as error:
            return {"error": encode_error(error)}
        except StoreError as error:
            described = {"code": error.code, "message": error.message, "fields": [vars(each) for each in error.fields]}
            return {"store_error": described | {"printed": printed(error) + traceback.format_exc()}}
        except Exception:
            return {"fault": traceback.format_exc()}

    def answer(self, request: Json) -> object:
        match request:
            case {"op": "set_env", "vars": variables}:
                for name, value in variables.items():
                    if value is None:
                        os.environ.pop(name, None)
                    else:
                        os.environ[name] = value
                return None
            case {"op": "chdir", "path": path}:
                os.chdir(path)
                return None
            case {"op": op} if op.startswith("store_"):
                return self.stores.answer(request)
            case {"op": "warnings"}:
                return list(self.warnings.messages)
            case {"op": "load"}:
                return self.load(request)
            case {"op": "canonical_json", "value": value}:
                return canonical_json_dumps(decode(value))
            case {"op": "check_rollback"}:
                return rollback_violations(request)
            case {"op": "secret_calls", "scheme": scheme}:
                source = self.sources.for_scheme(scheme)
                return {"resolve": sorted(source.resolved), "close": source.closes}
            case {"op": "resolve_secret", "scheme": scheme, "path": path}:
                secret = self.sources.for_scheme(scheme).resolve(path, ResolveContext())
                expires = secret.expires_at is not None
                return {
                    "value": secret.value,
                    "version": secret.version,
                    "expires": expires,
                    "printed": printed(secret),
                }
        if self.session is None:
            raise RuntimeError("no config is loaded")
        return self.session.answer(request)

    def load(self, request: Json) -> Json:
        if self.session is not None:
            self.session.config.close()
        self.session, self.sources, self.warnings.messages = None, Sources({}, {}), []
        given = options(request, "env", "watch", "loose_keys", "exact_keys", "frozen", "masked_keys", "eager_secrets")
        given |= options(request, "env_file", "env_prefix", "strict_keys", "interpolate", "args")
        if "schema" in request:
            given["schema"] = SCHEMAS[request["schema"]]
        self.sources = Sources(request, self.stores.open)
        if "secret_sources" in request:
            given["secret_sources"] = self.sources.secret
        if "path" in request or "paths" in request:
            files = request["paths"] if "paths" in request else request["path"]
            config = Config.load(files, sources=self.sources.layers, **given)
        elif "sources" in request:
            config = Config.load_from(self.sources.layers, **given)
        else:
            config = Config.load(**given)
        self.session = Session(config, self.sources)
        logged, self.warnings.messages = self.warnings.messages, []
        return {"warnings": logged}


def encode_error(error: ConfigError) -> Json:
    fields = ("reason", "path", "details", "source_id", "line", "column")
    forms = [repr(error), repr(error.__cause__), repr(error.__context__)]
    forms += traceback.format_exception(error)
    cause = encode_error(error.__cause__) if isinstance(error.__cause__, ConfigError) else None
    return {name: getattr(error, name) for name in fields} | {"printed": "\n".join(forms), "cause": cause}


def main() -> None:
    driver = Driver()
    for line in sys.stdin:
        print(json.dumps(driver.reply(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
