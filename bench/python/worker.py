"""Does one work with one library, as bench/README.md describes."""

import gc
import importlib
import json
import sys
import time

import works

adapter, work, *files = sys.argv[1:]
run = getattr(works, work.replace("-", "_"))(importlib.import_module(f"libraries.{adapter}"), files)
print("{}", flush=True)
for request in sys.stdin:
    reply: object = {}
    match request.split():
        case ["run", steps]:
            began = time.perf_counter_ns()
            answer = run(int(steps))
            reply = {"ns": time.perf_counter_ns() - began}
        case ["answer"]:
            reply = answer()
        case ["collect"]:
            gc.collect()
    print(json.dumps(reply), flush=True)
