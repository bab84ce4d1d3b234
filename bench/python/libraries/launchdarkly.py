from ldclient import Config, Context, LDClient
from ldclient.integrations import Files

from . import NOWHERE, Count, Customers


def counter(_: list[str], flag: str, customers: Customers) -> Count:
    # The file takes the place of the stream. With `offline`, it would evaluate nothing.
    config = Config(
        "bench",
        base_uri=NOWHERE,
        events_uri=NOWHERE,
        stream_uri=NOWHERE,
        update_processor_class=Files.new_data_source(["launchdarkly.json"]),
        send_events=False,
        diagnostic_opt_out=True,
    )
    enabled = LDClient(config).variation
    contexts = [Context.from_dict({"kind": "user", "key": id, **attributes}) for id, attributes in customers.items()]
    return lambda: sum([enabled(flag, context, False) for context in contexts])
