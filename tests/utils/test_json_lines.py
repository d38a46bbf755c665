import json

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core.utils.arrays.json_lines import table_as_json_lines

texts = st.one_of(st.text('a "\\\n'), st.text("a\t\x7f\xe9\U0001f600"))


@given(st.lists(st.builds(lambda a, b: {"a": a, 'b"': b}, texts, texts), min_size=1, max_size=3))
def test_tables_are_spelled_as_json_dumps_spells_them(rows):
    lines = table_as_json_lines(pa.Table.from_pylist(rows))
    assert bytes(lines).decode() == "".join(json.dumps(row) + "\n" for row in rows)
