import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from creor.protocol.arguments import parse_arguments
from creor.tools.catalog import TOOLS

EDIT = {"file_path": "a", "old_string": "x", "new_string": "y"}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(json.dumps({"a": "x\ny"})),
        '```json\n{"a": "x\\ny"}\n```',
        '{"a": "x\ny"}',
        "{'a': 'x\\ny',}",
    ],
)
def test_almost_valid_json_is_repaired(text):
    assert parse_arguments(text) == {"a": "x\ny"}


@pytest.mark.parametrize("text", [r'{"pattern": "\d+"}', '{"a": NaN}', "[" * 100_000, "{} {}"])
def test_json_is_not_repaired_if_that_could_change_its_meaning(text):
    with pytest.raises(ValueError):
        parse_arguments(text)


@given(st.dictionaries(st.text(max_size=3), st.text(max_size=8) | st.integers(), min_size=1))
def test_truncated_arguments_are_rejected(arguments):
    text = json.dumps(arguments)
    assert parse_arguments(text) == arguments
    for end in range(1, len(text)):
        with pytest.raises(ValueError):
            parse_arguments(text[:end])


@pytest.mark.parametrize(
    ("tool", "name", "sent", "meant"),
    [
        ("ls", "ignore", '["a", "b"]', ["a", "b"]),
        ("ls", "ignore", "[ab]*", ["[ab]*"]),
        ("bash", "command", '["ls", "-l"]', ["ls", "-l"]),
        ("bash", "command", '[ "$x" ]', '[ "$x" ]'),
        ("multiedit", "edits", json.dumps([EDIT]), [EDIT]),
        ("multiedit", "edits", EDIT, [EDIT]),
    ],
)
def test_a_list_may_come_as_text_or_as_its_one_member(tool, name, sent, meant):
    params = TOOLS[tool].params.model_validate({name: sent})
    assert params.model_dump(exclude_defaults=True)[name] == meant
