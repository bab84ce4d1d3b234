"""Asks the clouds' own SDKs. Each gets a loopback endpoint and fixed credentials, never its default chain."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def signatures(requests: list[dict[str, Any]]) -> list[str]:
    """botocore's `Authorization` for requests that a mock has received. It sends nothing."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    def sign(given: dict[str, Any]) -> str:
        request = AWSRequest("POST", given["url"], given["headers"], given["body"].encode())
        signer = SigV4Auth(Credentials(*given["keys"]), given["service"], given["region"])
        request.context["timestamp"] = given["time"]
        signer._modify_request_before_signing(request)
        text = signer.string_to_sign(request, signer.canonical_request(request))
        signer._inject_signature_to_request(request, signer.signature(text, request))
        return str(request.headers["Authorization"])

    return [sign(request) for request in requests]


def outcomes(read: Callable[[str], str], names: list[str]) -> dict[str, str]:
    """For each name, its value or the class of the SDK's error."""

    def outcome(name: str) -> str:
        try:
            return read(name)
        except Exception as error:
            return type(error).__name__

    return {name: outcome(name) for name in names}


def google(url: str, token: str, names: list[str]) -> dict[str, str]:
    from google.cloud.secretmanager import SecretManagerServiceClient
    from google.cloud.secretmanager_v1.services.secret_manager_service.transports import (
        SecretManagerServiceRestTransport,
    )
    from google.oauth2.credentials import Credentials

    transport = SecretManagerServiceRestTransport(host=url, credentials=Credentials(token), url_scheme="http")
    client = SecretManagerServiceClient(transport=transport)

    def read(name: str) -> str:
        version = client.access_secret_version(name=f"projects/shop/secrets/{name}/versions/latest", retry=None)
        return f"{version.payload.data.decode()} {version.name.rsplit('/')[-1]} {version.payload.data_crc32c}"

    return outcomes(read, names)


def azure(url: str, token: str, ca_file: str, names: list[str]) -> dict[str, str]:
    from azure.core.credentials import AccessToken
    from azure.keyvault.secrets import SecretClient

    class Fixed:
        def get_token(self, *scopes: str, **_: object) -> AccessToken:
            assert scopes == ("https://vault.azure.net/.default",)
            return AccessToken(token, int(time.time()) + 3600)

    client = SecretClient(url, Fixed(), verify_challenge_resource=False, connection_verify=ca_file, retry_total=0)

    def read(name: str) -> str:
        secret = client.get_secret(name)
        return f"{secret.value} {secret.properties.version}"

    return outcomes(read, names)


def verified(assertion: str) -> dict[str, Any]:
    """The header and the claims, if `certificate.pem` verifies them, and that certificate's thumbprint."""
    import base64
    import hashlib
    import ssl

    from google.auth import jwt

    certificate = Path("certificate.pem").read_text()
    thumbprint = hashlib.sha1(ssl.PEM_cert_to_DER_cert(certificate)).digest()
    return {
        "header": jwt.decode_header(assertion),
        "claims": jwt.decode(assertion, certs=certificate),
        "thumbprint": base64.urlsafe_b64encode(thumbprint).decode().rstrip("="),
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(Path(sys.argv[2]).read_text()))))
