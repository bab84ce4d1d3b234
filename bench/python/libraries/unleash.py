from pathlib import Path

from UnleashClient import UnleashClient
from UnleashClient.cache import FileCache

from . import NOWHERE, Count, Customers


def counter(_: list[str], flag: str, customers: Customers) -> Count:
    cache = FileCache("bench", directory="cache")
    cache.bootstrap_from_file(Path("unleash.json"))
    # A bootstrapped client evaluates without `initialize_client`, which is what starts its polling.
    client = UnleashClient(NOWHERE, "bench", cache=cache, disable_metrics=True, disable_registration=True)
    enabled, contexts = client.is_enabled, [{"userId": id, **attributes} for id, attributes in customers.items()]
    return lambda: sum([enabled(flag, context) for context in contexts])
