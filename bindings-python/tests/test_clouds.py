"""A cloud's source in a process that forks. It has a fixed token and a loopback address."""

import subprocess
import sys

import pytest

FORKS_DURING_A_READ = """
import http.server, json, os, threading
from dagstack.config import AzureSecretSource

arrived, child_is_done = threading.Event(), threading.Event()

class Vault(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if "slow" in self.path:
            arrived.set()
            child_is_done.wait()
        body = json.dumps({"id": "1", "value": str(self.client_address[1])}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Vault)
threading.Thread(target=server.serve_forever, daemon=True).start()
source = AzureSecretSource(vault=f"http://127.0.0.1:{server.server_port}", token="t", timeout=60)
slow = threading.Thread(target=source.resolve, args=["slow"])
slow.start()
arrived.wait()
# The slow read keeps the pool open, so this connection waits in it.
port = source.resolve("port").value
if (child := os.fork()) == 0:
    os._exit(source.resolve("port").value == port)
print(os.waitpid(child, 0)[1], source.resolve("port").value == port)
child_is_done.set()
slow.join()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_a_forked_child_leaves_the_parents_connection_alone() -> None:
    done = subprocess.run([sys.executable, "-c", FORKS_DURING_A_READ], capture_output=True, text=True, timeout=120)
    assert done.stdout == "0 True\n", done.stderr
