import json
from pathlib import Path

from growthbook import GrowthBook

from . import NOWHERE, Count


def counter(_: list[str], flag: str, customers: list[str]) -> Count:
    # Without a client key it fetches nothing.
    client = GrowthBook(api_host=NOWHERE, features=json.loads(Path("growthbook.json").read_text()), streaming=False)
    identify, enabled, contexts = client.set_attributes, client.is_on, [{"id": customer} for customer in customers]
    return lambda: sum([identify(context) or enabled(flag) for context in contexts])
