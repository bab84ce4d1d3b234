"""Each library in the benchmark: how to start it, and where it does less work than ours."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# What ci/bench-install.sh fills.
INSTALLED = ROOT / ".build" / "bench"
COMMAND_LINE = ROOT / "dist" / "bin" / "dagstack-config"
LANGUAGES = {"rust": "Rust", "python": "Python", "node": "Node", "go": "Go", "cli": "Command line and server"}


@dataclass(frozen=True)
class Library:
    language: str
    # Its adapter in the language's folder.
    adapter: str
    label: str
    # Its name in the language's registry.
    package: str = ""
    note: str = ""
    # A library that lacks `${NAME}` is given files with the values already in place.
    substitutes: bool = False
    # Its folder in the installation, if that is not its language's.
    folder: str = ""

    def command(self, program: str) -> list[str]:
        """Runs `worker` or `start`."""
        home = INSTALLED / (self.folder or self.language)
        match home.name:
            case "python":
                python = home / ("ours" if self.adapter.startswith("ours") else "peers") / "bin" / "python"
                return [str(python), str(home / f"{program}.py"), self.adapter]
            case "node":
                flags = ["--expose-gc"] if program == "worker" else []
                return ["node", *flags, str(home / f"{program}.cjs"), self.adapter]
            case "go":
                return [str(home / "bin" / self.adapter), program]
            case _:
                return [str(home / "worker"), self.adapter]

    def launcher(self, files: list[str]) -> list[str]:
        """What goes before a command to run it with the configuration as its variables."""
        program = str(INSTALLED / "cli" / "node_modules" / ".bin" / self.adapter)
        match self.adapter:
            case "dotenv":
                return [program, "--"]
            case "dotenvx":
                switches = ["--quiet", "--no-armor", "--no-native", "--no-1password", "--no-bitwarden"]
                return [program, "run", *switches, "--"]
            case _:
                return [str(COMMAND_LINE), "exec", *files, "--"]

    def version(self) -> str:
        lines = (INSTALLED / (self.folder or self.language) / "versions.txt").read_text().splitlines()
        return next(line.split()[1].removeprefix("v") for line in lines if line.split()[0] == self.package)


OURS = {language: Library(language, "ours", "ours", substitutes=True) for language in LANGUAGES}
PLAIN = "A parser and a short merge function: no origins, limits, conversion or errors for a wrong path"

EXISTING = Library("python", "existing", "dagstack-config 0.6", "dagstack-config", "The earlier package", True)
DYNACONF = Library("python", "dynaconf", "dynaconf", "dynaconf", "`.env` files and variables off; reads are untyped")
OMEGACONF = Library("python", "omegaconf", "OmegaConf", "omegaconf", "Its limit on size lifted; reads are untyped")
PYDANTIC = Library(
    "python", "pydantic_settings", "pydantic-settings", "pydantic-settings", "No fields, so nothing is validated"
)
YAML_RS = Library("python", "yaml_rs", "yaml-rs + merge", "yaml-rs", PLAIN)

NODE_CONFIG = Library(
    "node", "config", "config", "config", "With js-yaml. A warm load only merges the files; reads are untyped"
)
CONVICT = Library("node", "convict", "convict", "convict", "With js-yaml. No validation; reads are untyped")
BACKSTAGE = Library(
    "node",
    "backstage",
    "@backstage/config",
    "@backstage/config",
    "With js-yaml in place of its loader. It merges at each read, not at the load",
)
JS_YAML = Library("node", "js-yaml", "js-yaml + merge", "js-yaml", PLAIN)

VIPER = Library("go", "viper", "viper", "github.com/spf13/viper", "A missing or mistyped value reads as zero")
KOANF = Library("go", "koanf", "koanf", "github.com/knadh/koanf/v2", "A missing or mistyped value reads as zero")
YAML_V3 = Library("go", "yamlv3", "yaml.v3 + merge", "gopkg.in/yaml.v3", PLAIN)

GO_SERVICE = Library("go", "service-ours", "ours", substitutes=True)
STATIC_GO_SERVICE = Library("go", "service-static", "ours", substitutes=True)
VIPER_SERVICE = Library(
    "go", "service-viper", "viper + validator", "github.com/go-playground/validator/v10", "The version is validator's"
)

RUST_CONFIG = Library("rust", "config", "config", "config", "Only its YAML feature")
FIGMENT = Library(
    "rust", "figment", "figment", "figment", "Only its YAML feature. Left out of the 10,000 paths, for time"
)
PARSER = Library(
    "rust", "parser", "the parser alone", "granit-parser", "Reads the files and drops each event, in Rust", True
)

PEERS = {
    "rust": (RUST_CONFIG, FIGMENT),
    "python": (EXISTING, DYNACONF, OMEGACONF, PYDANTIC, YAML_RS),
    "node": (NODE_CONFIG, CONVICT, BACKSTAGE, JS_YAML),
    "go": (VIPER, KOANF, YAML_V3),
}

UNLEASH = "Flags from a file; no polling or metrics"
GROWTHBOOK = "Flags from a file; no client key, so no fetching, and no tracking"
LAUNCHDARKLY = "Flags from a file; no streaming, events or diagnostics"
FLAG_PEERS = {
    "python": (
        Library("python", "unleash", "Unleash", "UnleashClient", UNLEASH),
        Library("python", "growthbook", "GrowthBook", "growthbook", GROWTHBOOK),
        Library("python", "launchdarkly", "LaunchDarkly", "launchdarkly-server-sdk", LAUNCHDARKLY),
    ),
    "node": (
        Library("node", "unleash", "Unleash", "unleash-client", UNLEASH),
        Library("node", "growthbook", "GrowthBook", "@growthbook/growthbook", GROWTHBOOK),
        Library("node", "launchdarkly", "LaunchDarkly", "@launchdarkly/node-server-sdk", LAUNCHDARKLY),
    ),
    "go": (
        Library(
            "go", "growthbook", "GrowthBook", "github.com/growthbook/growthbook-golang", GROWTHBOOK, folder="clients"
        ),
        Library(
            "go",
            "launchdarkly",
            "LaunchDarkly",
            "github.com/launchdarkly/go-server-sdk/v7",
            LAUNCHDARKLY,
            folder="clients",
        ),
    ),
}

IN_PROCESS = "Its evaluator alone, without an OpenFeature SDK"
FLAGD = {
    "python": Library("python", "flagd", "flagd", "openfeature-flagd-core", IN_PROCESS),
    "node": Library("node", "flagd", "flagd", "@openfeature/flagd-core", IN_PROCESS),
    "go": Library("go", "flagd", "flagd", "github.com/open-feature/flagd/core", IN_PROCESS, folder="clients"),
}

KOANF_ETCD = Library(
    "go",
    "koanf",
    "koanf's etcd provider",
    "github.com/knadh/koanf",
    "Over gRPC, in one request. It builds no tree and starts no watch",
    folder="clients",
)
BARE_WATCH = Library(
    "go", "etcd", "a bare watch", "go.etcd.io/etcd/client/v3", "etcd's own client, over gRPC", folder="clients"
)
DOTENV_CLI = Library("cli", "dotenv", "dotenv-cli", "dotenv-cli", "The same values, from one `.env` file")
DOTENVX = Library(
    "cli",
    "dotenvx",
    "dotenvx",
    "@dotenvx/dotenvx",
    "Its npm package, with the same `.env` file. Armor, which makes its network calls, and the secret stores are off",
)
# The same HTTP client drives both servers.
SERVER = Library("cli", "store", "ours", folder="clients")
CONSUL = Library("cli", "consul", "Consul", folder="clients")


def toolchains() -> str:
    commands = (
        ["rustc", "-V"],
        [*OURS["python"].command("worker")[:1], "-V"],
        ["node", "-v"],
        ["go", "env", "GOVERSION"],
    )
    rust, python, node, go = (subprocess.check_output(command, text=True).strip() for command in commands)
    return f"Rust {rust.split()[1]}, {python}, Node {node.removeprefix('v')}, Go {go.removeprefix('go')}"
