"""A copy of a configuration hides as much as the original."""

import pickle

from dagstack.config import Config, InMemorySource


def test_copies_and_pickles_stay_masked() -> None:
    tree = {"partners": {"acme": {"code": "hunter2", "city": "Oslo"}}, "header": "Splunk ${API_TOKEN}"}
    source = InMemorySource(tree, interpolate=True)
    config = Config.load_from([source], env={"API_TOKEN": "hunter2"}, masked_keys=["partners.*.code"])
    partners = {"acme": {"code": "[MASKED]", "city": "Oslo"}}

    for copy in Config(config.view()), pickle.loads(pickle.dumps(config)):
        assert copy.snapshot() == {"partners": partners, "header": "[MASKED]"}
        assert copy.get("partners.acme.code") == "hunter2"
    assert Config(config.scope("partners")).snapshot() == partners
