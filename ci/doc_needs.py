"""What a block's `needs` mark can ask for: real servers on loopback, and the packages in dist/."""

import json
import os
import signal
import ssl
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from doc_pages import ROOT
from doc_session import Fault, Session, eventually

PROGRAMS = Path(os.environ.get("SERVERS", ROOT / ".build" / "servers")) / "bin"
CLOUD_TOOLS = Path(os.environ.get("CLOUD_TOOLS", ROOT / ".build" / "cloud-tools"))
# Without the last two, Vault's bundled drivers would ask cloud metadata addresses where they are.
SEALED_ENV = {
    "PATH": "/usr/bin:/bin",
    "CHECKPOINT_DISABLE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
}
NOBODY = 65_534


def start(home: Path, command: str, **options: Any) -> subprocess.Popen[bytes]:
    """The only way to run a server's program: it inherits no proxy and no credential."""
    name, *arguments = command.split()
    env = {**SEALED_ENV, "HOME": str(home)}
    with open(home / "log", "a") as log:
        return subprocess.Popen([PROGRAMS / name, *arguments], cwd=home, env=env, stdout=log, stderr=log, **options)


def finish(home: Path, command: str, **options: Any) -> None:
    if start(home, command, **options).wait() != 0:
        raise Fault(f"{command} failed:\n{(home / 'log').read_text()}")


def serve(session: Session, home: Path, command: str, stop: int = signal.SIGKILL, **options: Any) -> None:
    server = session.enter_context(start(home, command, **options))
    session.callback(server.send_signal, stop)


def offer_client(session: Session, name: str, **variables: object) -> None:
    """Exports `variables`, and defines the command `name`, which sees no others."""
    session.export(**variables)
    sealed = " ".join(f"{key}={value}" for key, value in SEALED_ENV.items())
    passed = " ".join(f'{key}="${key}"' for key in variables)
    session.run(f'{name}() {{ env -i HOME={session.scratch()} {sealed} {passed} "{PROGRAMS / name}" "$@"; }}')


def ask(request: Request, ca_file: Path | None = None, timeout: float = 10) -> bytes:
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=ca_file)))
    with opener.open(request, timeout=timeout) as reply:
        return bytes(reply.read())


def wait_for(request: Request, ca_file: Path | None = None) -> None:
    def answers() -> bool:
        try:
            ask(request, ca_file)
        except OSError:
            return False
        return True

    eventually(request.full_url, answers)


def etcd(session: Session) -> None:
    client, peer = (f"http://127.0.0.1:{session.port(shown)}" for shown in (2379, 2380))
    urls = f"--listen-client-urls {client} --advertise-client-urls {client} --listen-peer-urls {peer}"
    cluster = f"--name e --initial-advertise-peer-urls {peer} --initial-cluster e={peer}"
    serve(session, session.scratch(), f"etcd {urls} {cluster} --experimental-watch-progress-notify-interval 1s")
    wait_for(Request(f"{client}/health"))
    offer_client(session, "etcdctl", ETCDCTL_ENDPOINTS=client)


def vault(session: Session) -> None:
    home, address = session.scratch(), f"127.0.0.1:{session.port(8200)}"
    (home / "vault.hcl").write_text("disable_clustering = true")
    login = "-dev-root-token-id=root -dev-no-store-token"
    serve(session, home, f"vault server -dev -dev-listen-address={address} {login} -config=vault.hcl")
    wait_for(Request(f"http://{address}/v1/secret/config", headers={"X-Vault-Token": "root"}))
    offer_client(session, "vault", VAULT_ADDR=f"http://{address}", VAULT_TOKEN="root")


def sops(session: Session) -> None:
    offer_client(session, "sops", SOPS_DISABLE_VERSION_CHECK=1)
    offer_client(session, "age-keygen", SOPS_DISABLE_VERSION_CHECK=1)


def promtool(session: Session) -> None:
    session.run(f'promtool() {{ env -i "{ROOT}/.build/bin/promtool" "$@"; }}')


def aws(session: Session) -> None:
    """moto, with the secret `shop/db` and the parameter `/shop/db/host`. No other AWS variable stays set."""
    home, port = session.scratch(), session.port(5000)
    address = f"http://127.0.0.1:{port}"
    serve(session, home, f"{CLOUD_TOOLS}/bin/python -m moto.server -H 127.0.0.1 -p {port}")
    wait_for(Request(f"{address}/moto-api/"))
    for service, target, body in (
        ("secretsmanager", "secretsmanager.CreateSecret", {"SecretString": '{"password": "swordfish"}'}),
        ("ssm", "AmazonSSM.PutParameter", {"Name": "/shop/db/host", "Type": "String", "Value": "db-1"}),
    ):
        headers = {
            "Authorization": f"AWS4-HMAC-SHA256 Credential=test/20000101/us-east-1/{service}/aws4_request",
            "Content-Type": "application/x-amz-json-1.1",
            "X-Amz-Target": target,
        }
        ask(Request(address, json.dumps({"Name": "shop/db", **body}).encode(), headers), timeout=60)
    session.run('unset "${!AWS_@}"')
    session.export(AWS_ENDPOINT_URL=address, AWS_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
    session.export(AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test")
    session.export(AWS_CONFIG_FILE=home / "config", AWS_SHARED_CREDENTIALS_FILE=home / "credentials")


def postgres(session: Session) -> None:
    home, port, user = session.scratch(), session.port(5432), {}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        os.chown(home, NOBODY, NOBODY)
        user = {"user": NOBODY, "group": NOBODY}
    finish(home, "initdb -D data -U app -A trust -E UTF8 --no-locale --no-sync", **user)
    listen = f"-h 127.0.0.1 -p {port} -c unix_socket_directories="
    serve(session, home, f"postgres -D data {listen} -c fsync=off", signal.SIGINT, **user)
    eventually("PostgreSQL", lambda: start(home, f"pg_isready -h 127.0.0.1 -p {port} -U app").wait() == 0)
    offer_client(session, "psql", PGHOST="127.0.0.1", PGPORT=port, PGUSER="app", PGDATABASE="postgres")


def nginx(session: Session) -> None:
    """Serves the page's `proxy.conf` on the port shown as 8080."""
    home = session.scratch()
    scratch = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    site = f"listen 127.0.0.1:{session.port(8080)}; include {session.folder / 'proxy.conf'};"
    settings = "daemon off; master_process off; user root; pid nginx.pid; events {}"
    (home / "nginx.conf").write_text(f"{settings} http {{ access_log off; {scratch} server {{ {site} }} }}")
    command = f"nginx -p {home} -c nginx.conf -e stderr"
    finish(home, f"{command} -t")
    serve(session, home, command)


def kubernetes(session: Session) -> None:
    """The ConfigMap and the Secret `shop`, with `ca.crt` and the `token` of an account with the page's `role.yaml`."""
    etcd(session)
    home, port = session.scratch(), session.port(6443)
    address, ca_file = f"https://127.0.0.1:{port}", session.folder / "ca.crt"
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    finish(home, f"{certify} -keyout ca.key -out {ca_file}")
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
    finish(home, f"{certify}-server -keyout key -out certificate -CA {ca_file} -CAkey ca.key {leaf}")
    (home / "tokens").write_text("admin,admin,1,system:masters\napp,app,2\n")
    (session.folder / "token").write_text("app")
    serve(
        session,
        home,
        f"""kube-apiserver --etcd-servers http://127.0.0.1:{session.port(2379)} --secure-port {port}
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
        --tls-cert-file certificate --tls-private-key-file key --token-auth-file tokens --authorization-mode RBAC
        --service-account-issuer {address} --service-account-key-file key --service-account-signing-key-file key
        --service-cluster-ip-range 10.0.0.0/24""",
    )
    admin = {"Authorization": "Bearer admin", "Content-Type": "application/yaml"}
    core, rbac = (f"{address}/{api}/v1/namespaces/default" for api in ("api", "apis/rbac.authorization.k8s.io"))
    wait_for(Request(core, headers=admin), ca_file)

    def shop(**fields: object) -> str:
        return json.dumps({"metadata": {"name": "shop"}, **fields})

    binding = shop(subjects=[{"kind": "User", "name": "app"}], roleRef={"kind": "Role", "name": "shop-config"})
    for url, body in {
        f"{core}/configmaps": shop(data={"db.host": "db-1"}),
        f"{core}/secrets": shop(data={"password": b64encode(b"swordfish").decode()}),
        f"{rbac}/roles": (session.folder / "role.yaml").read_text(),
        f"{rbac}/rolebindings": binding,
    }.items():
        try:
            ask(Request(url, body.encode(), admin), ca_file)
        except HTTPError as error:
            raise Fault(f"{url}: {error.read().decode()}") from None
    wait_for(Request(f"{core}/secrets/shop", headers={"Authorization": "Bearer app"}), ca_file)


def packages(session: Session) -> None:
    """`DIST`, and an empty project of each language."""
    if not (ROOT / "dist" / "goproxy").is_dir():
        raise Fault("dist/ has no packages; run `make dist`")
    # The user's module cache may hold an earlier build of this version, and must not be given this one.
    session.export(DIST=ROOT / "dist", GOMODCACHE=session.scratch(), GOWORK="off")
    venv = session.scratch()
    session.must_run(f"""
        export GOFLAGS="$(go env GOFLAGS) -modcacherw"
        export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true
        export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_COMPILE=false
        [[ -f go.mod ]] || go mod init example.com/try
        [[ -f package.json ]] || echo {{}} > package.json
        "{sys.executable}" -m venv --without-pip {venv}
        source {venv}/bin/activate
        pip() {{ "{sys.executable}" -m pip --python {venv}/bin/python "$@"; }}
    """)


NEEDS = {need.__name__: need for need in (etcd, vault, aws, sops, postgres, nginx, kubernetes, promtool, packages)}
