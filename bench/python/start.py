"""Times the import, the first load and one read. It imports nothing that a library might need too."""

import sys
import time

import libraries

adapter, path, *files = sys.argv[1:]
began = time.perf_counter_ns()
__import__(f"libraries.{adapter}")
library = getattr(libraries, adapter)
config = library.load(files)
value = library.reader(config)(path)
print(value, time.perf_counter_ns() - began)
