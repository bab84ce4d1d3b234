"""Does one work with one library, as bench/README.md describes."""

import gc
import importlib
import json
import sys
import time

import works

adapter, work, *files = sys.argv[1:]


def prepare(work: str) -> works.Run:
    if work.startswith("call:"):
        return importlib.import_module("calls").prepare(work.removeprefix("call:"))
    return getattr(works, work.replace("-", "_"))(importlib.import_module(f"libraries.{adapter}"), files)


run = prepare(work)
print("{}", flush=True)
for request in sys.stdin:
    reply: object = {}
    match request.rstrip().split(" ", 1):
        case ["run", steps]:
            began = time.perf_counter_ns()
            answer = run(int(steps))
            reply = {"ns": time.perf_counter_ns() - began}
        case ["work", work]:
            run = prepare(work)
        case ["answer"]:
            reply = answer()
        case ["collect"]:
            gc.collect()
    print(json.dumps(reply), flush=True)
