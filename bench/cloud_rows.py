"""The rows for a new process whose settings are in AWS Secrets Manager, which moto plays."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import measures
import servers
from entrant import Entrant
from inputs import Input
from libraries import ROOT, Library
from rows import Row
from targets import faster

PYTHON = Path(os.environ.get("CLOUD_TOOLS", ROOT / ".build" / "cloud-tools")) / "bin" / "python"
FIELDS = {f"key_{number}": str(1000 + number) for number in range(20)}
REGION = "us-east-1"

OURS = Library("python", "ours_aws", "ours", substitutes=True)
PEER = Library(
    "python",
    "aws_settings",
    "pydantic-settings with boto3",
    "pydantic-settings",
    "It has a source, and so a client, for each secret. It also validates a model",
)


@contextmanager
def moto(_: int) -> Iterator[servers.Servers]:
    """Each field is a secret of its own, and all of them are in the secret `all`."""
    (port,) = servers.free_ports(1)
    options = f"-m moto.server -H {servers.LOOPBACK} -p {port}"
    headers = {
        "Authorization": f"AWS4-HMAC-SHA256 Credential=test/20000101/{REGION}/secretsmanager/aws4_request",
        "Content-Type": "application/x-amz-json-1.1",
        "X-Amz-Target": "secretsmanager.CreateSecret",
    }
    with servers.scratch() as home, servers.running(PYTHON, options, home, port, "/moto-api/") as server:
        for name, fields in ({key: {key: value} for key, value in FIELDS.items()} | {"all": FIELDS}).items():
            body = json.dumps({"Name": name, "SecretString": json.dumps(fields)}).encode()
            build_opener(ProxyHandler({})).open(Request(server["ADDRESS"], body, headers), timeout=60).close()
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": REGION}
        yield {"aws": servers.OFFLINE | keys | {"AWS_ENDPOINT_URL": server["ADDRESS"], "HOME": home}}


def cloud_rows() -> Iterator[Row]:
    for name, title, secrets in (
        ("aws-secrets", "Start, 20 AWS secrets", list(FIELDS)),
        ("aws-fields", "Start, 20 fields of one AWS secret", ["all"] * len(FIELDS)),
    ):
        places = " ".join(f"{secret}#{field}" for secret, field in zip(secrets, FIELDS, strict=True))
        given = Input((), "key_19", {"start": int(FIELDS["key_19"])}, environment={"SECRETS": places})
        entrants = [Entrant(library, "start", given, server="aws") for library in (OURS, PEER)]
        yield Row(f"clouds/{name}", title, measures.start_time, entrants, [faster(3)], moto)
