import json
from pathlib import Path

import pytest

STORED = Path("data/s/.a.jsonl.manifest")
KEYS = ["records", "bytes", "blake3", "name", "split", "shard", "shards", "spec", "plugins", "made_from", "version"]
INNER = ["spec.splits", "spec.splits.a", "spec.splits.a.elements", "spec.seed", "plugins.primitive rot"]


@pytest.mark.parametrize("key", [*KEYS, *INNER, "plugins.primitive rot.plugin"])
def test_a_value_of_the_wrong_type_is_called_damage(alchemy, write, key):
    write("s.yaml", "chain: F1\nsize: 2\nsplits: {a: {}, b: {}}")
    alchemy("run s.yaml")
    clean = STORED.read_text()
    nullable = key in ("name", "spec", "made_from")
    for value in [[1], True, 1.5] if nullable else [None, [1], True, 1.5]:
        manifest = holder = json.loads(clean)
        *parents, last = key.split(".")
        for parent in parents:
            holder = holder[parent]
        holder[last] = value
        STORED.write_text(json.dumps(manifest))
        assert "the manifest is damaged" in alchemy("validate data", status=1).out
        assert "the manifest is damaged" in alchemy("export hub data", status=1).err
