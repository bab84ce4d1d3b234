"""Runs a static program in a root that has only a resolv.conf and certificates, against a name server and HTTPS.

It needs a network namespace of its own, where port 53 is free and nothing but loopback can be reached.
Usage: unshare --map-root-user --net python3 empty_root.py ROOT COMMAND...
"""

import fcntl
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NAME = "config.test"


class NameServer(socketserver.BaseRequestHandler):
    """Gives 127.0.0.1 for every name, and no IPv6 address."""

    def handle(self) -> None:
        query, connection = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        wants_ipv4 = question[-4:-2] == b"\0\1"
        header = query[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0)
        answer = struct.pack("!3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton("127.0.0.1")
        connection.sendto(header + question + (answer if wants_ipv4 else b""), self.client_address)


class Settings(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = b"greeting: hello\n"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def switch_loopback_on() -> None:
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


def make_certificate(folder: Path, name: str, *options: str) -> None:
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def serve(folder: Path) -> None:
    make_certificate(folder, "authority")
    make_certificate(folder, "stranger")
    extensions = ["-addext", f"subjectAltName=DNS:{NAME}", "-addext", "basicConstraints=CA:FALSE"]
    make_certificate(folder, "server", "-CA", "authority.pem", "-CAkey", "authority.key", *extensions)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    https = ThreadingHTTPServer(("127.0.0.1", 443), Settings)
    https.socket = context.wrap_socket(https.socket, server_side=True)
    for server in (https, socketserver.UDPServer(("127.0.0.1", 53), NameServer)):
        threading.Thread(target=server.serve_forever, daemon=True).start()


def check(root: Path, command: list[str], certificates: Path) -> None:
    def run_trusting(authority: str) -> subprocess.CompletedProcess[str]:
        (root / "etc/ssl/certs/ca-certificates.crt").write_bytes((certificates / f"{authority}.pem").read_bytes())
        whole = ["unshare", f"--root={root}", *command, f"https://{NAME}/app.yaml"]
        return subprocess.run(whole, env={}, capture_output=True, text=True, check=False)

    (root / "etc/ssl/certs").mkdir(parents=True)
    (root / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    if (trusted := run_trusting("authority")).stdout != "hello\n":
        sys.exit(f"the program did not read its setting: {trusted}")
    if (refused := run_trusting("stranger")).returncode == 0 or "certificate" not in refused.stderr:
        sys.exit(f"the program must refuse a certificate of another authority: {refused}")


if __name__ == "__main__":
    switch_loopback_on()
    with tempfile.TemporaryDirectory() as scratch:
        serve(Path(scratch))
        check(Path(sys.argv[1]), sys.argv[2:], Path(scratch))
