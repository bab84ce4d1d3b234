"""Holds the server to OpenFeature's own OFREP provider for Python. It takes the path of the command line."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from openfeature import api
from openfeature.client import OpenFeatureClient
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode

PROGRAM = str(Path(sys.argv.pop(1)).resolve())
FLAGS = """
checkout_split_payment: {percentage: 60, deny: [load-test]}
team/layout:
  variants: {classic: classic, wizard: wizard}
  default: classic
  rules: [{when: {plan: enterprise, seats: {gte: 10}}, serve: wizard}]
page_size: {variants: {small: 20}, default: small}
sampling: {variants: {all: 1, half: 0.5}, default: all}
limits: {variants: {low: {rate: 5}}, default: low}
retired: {state: DISABLED, variants: {a: x}, defaultVariant: a, metadata: {team: web}}
unknown_share: {percentage: "${SHARE}"}
"""


class Provider(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "schema.json").write_text("{}")
        (self.folder / "seed.yaml").write_text(FLAGS)
        self.run_command("store register flags --schema schema.json --seed seed.yaml")
        self.token = self.run_command("token create web --evaluate-only")
        command = [PROGRAM, "serve", "--json", "--listen", "0"]
        server = subprocess.Popen(command, cwd=self.folder, env={}, stdout=subprocess.PIPE)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        assert server.stdout
        self.url = json.loads(server.stdout.readline())["url"]
        self.client = self.client_at(self.url)

    def run_command(self, arguments: str) -> str:
        return subprocess.check_output([PROGRAM, *arguments.split()], cwd=self.folder, env={}, text=True).strip()

    def client_at(self, url: str) -> OpenFeatureClient:
        provider = OFREPProvider(url, headers_factory=lambda: {"Authorization": f"Bearer {self.token}"}, timeout=90)
        provider.session.trust_env = False
        self.addCleanup(provider.session.close)
        api.set_provider_and_wait(provider)
        return api.get_client()

    def test_each_type(self) -> None:
        large = EvaluationContext("ada", {"plan": "enterprise", "seats": 12})
        answers = [
            self.client.get_boolean_details("checkout_split_payment", False, EvaluationContext("customer-7")),
            self.client.get_boolean_details("checkout_split_payment", True, EvaluationContext("load-test")),
            self.client.get_string_details("team/layout", "", large),
            self.client.get_string_details("team/layout", ""),
            self.client.get_integer_details("page_size", 0),
            self.client.get_float_details("sampling", 0.0),
            self.client.get_object_details("limits", {}),
            self.client.get_string_details("retired", "from the code"),
        ]
        self.assertEqual(
            [(answer.value, answer.variant, answer.reason) for answer in answers],
            [
                (True, "on", "SPLIT"),
                (False, "off", "TARGETING_MATCH"),
                ("wizard", "wizard", "TARGETING_MATCH"),
                ("classic", "classic", "STATIC"),
                (20, "small", "STATIC"),
                (1.0, "all", "STATIC"),
                ({"rate": 5}, "low", "STATIC"),
                ("from the code", "", "DISABLED"),
            ],
        )
        self.assertEqual(answers[-1].flag_metadata, {"team": "web"})

    def test_a_kill_holds_at_the_next_call(self) -> None:
        customer = EvaluationContext("customer-7")
        client = self.client_at(f"{self.url}/v1/entries/flags")
        self.assertTrue(client.get_boolean_value("checkout_split_payment", False, customer))
        self.run_command("flags kill checkout_split_payment")
        answer = client.get_boolean_details("checkout_split_payment", True, customer)
        self.assertEqual((answer.value, answer.reason), (False, "DISABLED"))

    def test_failures(self) -> None:
        codes = [self.client.get_boolean_details(key, True).error_code for key in ("absent", "limits", "unknown_share")]
        self.assertEqual(codes, [ErrorCode.FLAG_NOT_FOUND, ErrorCode.TYPE_MISMATCH, ErrorCode.PARSE_ERROR])
        self.run_command("token revoke web")
        self.assertEqual(self.client.get_integer_details("page_size", 0).error_message, "unauthorized")


if __name__ == "__main__":
    unittest.main()
