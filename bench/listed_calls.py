"""Holds the table of calls to conformance/api.yaml: each name there is timed, or has a reason here not to be."""

import json
import subprocess
from fnmatch import fnmatchcase
from typing import Any

from calls import CALLS
from libraries import OURS, ROOT

LISTING = ROOT / "conformance" / "api.yaml"

EXCUSES = {
    "It is a constant, or a field of a result or an option.": """
        *.[A-Z]* VERSION MASKED_PLACEHOLDER Explanation.* ChangeEvent.* SourceStatus.* ConfigError.* Tls.* *Auth.*
        SecretValue.* SecretRef.* ResolveContext.* FlagDefinition.* Evaluation.* Violation.* FieldError.*
        StoreSummary.* StoreEntry.* StoreRevision.* StoreEvent.* StoreError.* Store.location Flags.path
        StoreInstance.*
        Subscription.path Subscription.active Subscription.inactive_reason *Source.id *Source.interpolate
        *Source.scheme Flags.version FlagSnapshot.version Rollout.*""",
    "It is part of a step that is timed.": """
        Config.load_from Config.close Override.restore Subscription.unsubscribe Store.close StoreSource.*
        StoreSubscription.unsubscribe""",
    "A call that is timed does the same work.": """
        YamlFileSource.* UrlSource.* EnvSecretSource.* FlagSnapshot.list FlagSnapshot.value Flags.with_hook
        deep_merge_all has_interpolation
        DagstackProvider.* Store.rollout Store.*_rollout""",
    "A program calls it once, or only in its build.": "JsonSchema.from_file export_schema",
    "It leaves a note for another thread, and seldom.": "Store.report_unhealthy Store.report_healthy",
    "The rows `instances` time it.": "Store.instances",
    "The rows `settings` time it.": "Reader.settings",
    "A server sets its time. The rows `remote` and `secrets` have etcd and Vault.": """
        EtcdSource.* ConsulSource.* SqlSource.* KubernetesSource.* HttpSource.* KubernetesSecretSource.*
        VaultSource.* VaultLayer.*""",
    "A server sets its time. The rows `clouds` have AWS.": "Aws*Source.* GcpSecretSource.* AzureSecretSource.*",
}


def read_listing() -> dict[str, Any]:
    """With our own Python package, as the standard library reads no YAML."""
    load = f"dagstack.config.YamlFileSource({str(LISTING)!r}, interpolate=False).load()"
    python = OURS["python"].command("worker")[0]
    return json.loads(
        subprocess.check_output([python, "-c", f"import json, dagstack.config; print(json.dumps({load}))"])
    )


def untimed(listing: dict[str, Any]) -> list[str]:
    members = [f"{owner}.{member}" for owner, group in listing["types"].items() for member in group]
    names = {entry.partition("(")[0] for entry in listing["functions"] + members}
    covered = [pattern for patterns in EXCUSES.values() for pattern in patterns.split()]
    for call in CALLS:
        first, _, second = call.name.partition(",")[0].partition(" and ")
        # A source's row stands for all its members.
        covered += [first, f"{first}.*", f"{first.partition('.')[0]}.{second}"]
    return sorted(name for name in names if not any(fnmatchcase(name, pattern) for pattern in covered))
