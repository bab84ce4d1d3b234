import json
from pathlib import Path

from growthbook import GrowthBook

from . import NOWHERE, Count, Customers


def counter(_: list[str], flag: str, customers: Customers) -> Count:
    # Without a client key it fetches nothing.
    client = GrowthBook(api_host=NOWHERE, features=json.loads(Path("growthbook.json").read_text()), streaming=False)
    identify, enabled = client.set_attributes, client.is_on
    contexts = [{"id": id, **attributes} for id, attributes in customers.items()]
    return lambda: sum([identify(context) or enabled(flag) for context in contexts])
