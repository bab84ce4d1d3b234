from pathlib import Path

from openfeature.contrib.tools.flagd.core import FlagdCore
from openfeature.evaluation_context import EvaluationContext

from . import Count, Customers


def counter(_: list[str], flag: str, customers: Customers) -> Count:
    core = FlagdCore()
    core.set_flags(Path("flagd.json").read_text())
    resolve = core.resolve_boolean_value
    contexts = [EvaluationContext(id, attributes) for id, attributes in customers.items()]
    return lambda: sum([resolve(flag, False, context).value for context in contexts])
