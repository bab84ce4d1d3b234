"""A web service that follows its configuration file. Usage: python service.py path/to/service.yaml [port]

Edit the file while it runs. A valid edit shows in the next response; an invalid one is logged and changes nothing.
"""

import json
import logging
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import BaseModel, Field

from dagstack.config import Config


class Greeting(BaseModel):
    text: str
    repeat: int = Field(default=1, ge=1, le=10)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        view = config.view()  # One version for the whole request, whatever changes meanwhile.
        greeting = view.get_section("greeting", Greeting)
        body = json.dumps({"message": " ".join([greeting.text] * greeting.repeat), "version": view.version}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


logging.basicConfig(level=logging.INFO)
port = int(sys.argv[2]) if len(sys.argv) > 2 else 8080

with Config.load(sys.argv[1]) as config, ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
    # Subscribing starts the watching, and from now on a change that breaks the section is rejected.
    config.on_section_change("greeting", Greeting, lambda old, new: logging.info("greeting: %s -> %s", old, new))
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
