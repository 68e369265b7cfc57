"""The schemas, results and settings files that come with MCP servers."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from creor.addons.mcp.results import result_of_call
from creor.config.layers import load_config
from creor.config.mcp_files import import_servers
from creor.tools.outside.schemas import portable_schema

TEXT = {"type": "string"}
KEYWORDS = st.sampled_from(
    ["type", "properties", "items", "prefixItems", "required", "anyOf", "oneOf", "allOf", "$ref",
     "enum", "const", "additionalProperties", "minimum", "description", "a"]
)  # fmt: skip
LEAVES = st.sampled_from([None, True, -1, "a", "array", "object", "null", "#", "#/properties/a"])
ANY_JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner)
)


def fitted_parameter(schema, **beside):
    return portable_schema({"properties": {"a": schema}, **beside})["properties"]["a"]


@settings(max_examples=40)
@given(st.dictionaries(KEYWORDS, ANY_JSON), ANY_JSON)
def test_any_schema_becomes_a_valid_one_for_an_object(schema, parameter):
    for original in (schema, schema | {"properties": {"a": parameter}}):
        fitted = portable_schema(original)
        Draft202012Validator.check_schema(fitted)
        assert fitted["type"] == "object"
        assert not fitted.keys() & {"anyOf", "oneOf", "allOf", "enum", "$ref"}
        assert set(fitted.get("required", [])) <= fitted["properties"].keys()


def test_a_union_at_the_top_becomes_one_object():
    by_code = {"properties": {"by": {"const": "code"}, "code": TEXT}, "required": ["by", "code"]}
    by_name = {"properties": {"by": {"const": "name"}, "name": TEXT}, "required": ["by", "name"]}
    assert portable_schema({"oneOf": [by_code, by_name]}) == {
        "type": "object",
        "properties": {
            "by": {"anyOf": [TEXT | {"enum": ["code"]}, TEXT | {"enum": ["name"]}]},
            "code": TEXT,
            "name": TEXT,
        },
        "required": ["by"],
        "description": "Give code, or name.",
    }


def test_a_choice_of_required_names_keeps_their_definitions():
    choice = [{"required": ["a"]}, {"required": ["b"]}]
    assert fitted_parameter(TEXT, anyOf=choice) == TEXT


def test_a_recursive_reference_is_followed_once():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    fitted = fitted_parameter({"$ref": "#/$defs/Node"}, **{"$defs": {"Node": node}})
    assert fitted == {"type": "object", "properties": {"next": {"type": "object"}}}


def test_references_that_multiply_give_a_schema_of_bounded_size():
    definitions = {
        str(level): {"properties": {name: {"$ref": f"#/d/{level + 1}"} for name in "abcdefgh"}}
        for level in range(30)
    }
    assert len(json.dumps(fitted_parameter({"$ref": "#/d/0"}, d=definitions))) < 100_000


@pytest.mark.parametrize("items", [{}, {"items": True}, {"items": []}, {"items": {}}])
def test_an_array_always_has_items(items):
    assert fitted_parameter({"type": "array"} | items)["items"]["anyOf"]


def test_a_keyword_that_some_provider_refuses_moves_into_the_description():
    fitted = fitted_parameter(TEXT | {"description": "A word.", "pattern": r"\p{L}+"})
    assert fitted == TEXT | {"description": r"A word. (pattern: \p{L}+)"}


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (["2 found."], {"items": [1, 2]}, '2 found.\n{"items": [1, 2]}'),
        ([], {"a": 1}, '{"a": 1}'),
        (['{ "a": 1, "b": 2 }'], {"b": 2, "a": 1}, '{ "a": 1, "b": 2 }'),
        (["tea"], {"result": "tea"}, "tea"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
    ],
)
def test_structured_data_is_passed_on_once(texts, structured, expected):
    blocks = [SimpleNamespace(text=text) for text in texts]
    assert result_of_call(blocks, structured).text == expected


def write(root, name, data):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text(data if isinstance(data, str) else json.dumps(data))


def config_in(root):
    return load_config(SimpleNamespace(config=root / "no-user-settings"), root)


def test_vs_codes_file_is_read_as_people_write_it(tmp_path):
    text = """{ // Our servers
      "inputs": [],
      "servers": {
        "io.github/db": {"type": "stdio", "command": "db", "args": ["-v"], "env": {"PORT": 80}},
        "web": {"type": "http", "url": "https://example.test", "version": "1", "envFile": ".env"},
      },
    }"""
    write(tmp_path, ".vscode/mcp.json", text)
    imported = import_servers(tmp_path)
    assert imported.servers["io-github-db"].argv == ["db", "-v"]
    assert imported.servers["io-github-db"].environment == {"PORT": "80"}
    assert imported.problems == [
        "The MCP server web in .vscode/mcp.json has keys that Creor ignores: envFile."
    ]


@pytest.mark.parametrize("text", ["{", "[]", '{"mcpServers": []}', '{"db": {"command": "db"}}'])
def test_a_broken_file_is_reported_and_spares_the_other(tmp_path, text):
    write(tmp_path, ".mcp.json", text)
    write(tmp_path, ".vscode/mcp.json", {"servers": {"db": {"command": "db"}}})
    imported = import_servers(tmp_path)
    [problem] = imported.problems
    assert problem.startswith(".mcp.json is ignored.")
    assert list(imported.servers) == ["db"]


def test_creor_json_can_switch_off_an_imported_server(tmp_path):
    write(tmp_path, ".mcp.json", {"mcpServers": {"db": {"command": "db"}}})
    write(tmp_path, "creor.json", {"mcp": {"db": {"enabled": False}}})
    assert config_in(tmp_path).loosening == []


@pytest.mark.parametrize("change", [{"args": ["-x"]}, {"env": {"A": "b"}}, {"cwd": "sub"}])
def test_a_change_to_an_imported_server_changes_the_trust_digest(tmp_path, change):
    write(tmp_path, ".mcp.json", {"mcpServers": {"db": {"command": "db"}}})
    before = config_in(tmp_path).loosening_digest
    write(tmp_path, ".mcp.json", {"mcpServers": {"db": {"command": "db"} | change}})
    assert config_in(tmp_path).loosening_digest != before


def test_the_trust_prompt_names_the_variables_in_an_address(tmp_path):
    write(tmp_path, "creor.json", {"mcp": {"web": {"url": "https://example.test/${KEY:-none}"}}})
    [phrase] = config_in(tmp_path).loosening
    assert phrase.endswith(", with $KEY")


def test_a_project_without_imported_servers_keeps_its_stored_trust(tmp_path):
    db = {"type": "local", "command": ["db", "-v"], "environment": {"KEY": "${DB_KEY}"}}
    write(tmp_path, "creor.json", {"mcp": {"db": db, "web": {"url": "https://example.test"}}})
    digest = "9d996aff9edcbe26eff5081fd97d0255847fe8cd7a86cb3b054fae217df8ff73"
    assert config_in(tmp_path).loosening_digest == digest
