"""What a settings page lists and changes, and how trust is given without a command line."""

import json
import shlex
import sys

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import runs, says, uses

SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("notes")
@server.tool()
def save(title: str, body: str) -> str:
    return "saved"
server.run()
"""
UNTRUSTED = RICH | {"trusted": False}


def overview(editor):
    return editor.request("creor/overview", session_id=editor.session_id)


def add_server(project, editor):
    project.add({"server.py": SERVER})
    editor.request(
        "creor/addServer", name="notes", address=shlex.join([sys.executable, "server.py"])
    )
    editor.until(lambda: overview(editor)["servers"][0]["state"] == "connected")


def test_the_page_lists_the_rules_of_both_files_and_the_skills(project):
    project.configure(permissions={"bash": {"rm *": "deny"}})
    project.add({".creor/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it\n---\nGo."})
    page = overview(Editor(project, RICH))
    assert page["project_file"]["rules"] == [{"verdict": "deny", "scope": "bash for “rm *”"}]
    assert not page["user_file"]["exists"]
    assert page["skills"][0]["uri"].endswith("ship/SKILL.md")


def test_the_page_leads_to_a_broken_file_and_the_editor_hears_of_its_repair(project):
    editor = Editor(project.add({"creor.json": "{"}), RICH)
    assert "creor.json:1" in overview(editor)["problem"]
    assert editor.request("creor/settings")["model"] is None
    project.configure()
    editor.until(lambda: editor.sent("creor/configChanged"))
    settings = editor.request("creor/settings")
    assert (settings["model"], settings["config_problem"]) == ("openai/scripted", None)


def test_a_server_is_added_and_restarted(project):
    editor = Editor(project, RICH)
    add_server(project, editor)
    assert overview(editor)["servers"][0]["detail"] == "1 tool"
    project.add({"server.py": "raise SystemExit(1)"})
    editor.request("creor/restartServer", name="notes")
    editor.until(lambda: overview(editor)["servers"][0]["state"] == "failed")
    with pytest.raises(RequestFailed, match="already have"):
        editor.request("creor/addServer", name="notes", address="https://example.com/mcp")


def test_the_card_of_an_mcp_call_shows_every_argument_as_text(project):
    editor = Editor(project, RICH)
    add_server(project, editor)
    editor.chat(uses("mcp__notes__save", title="List", body="milk\ntitle: other"))
    card = editor.card()
    assert card["title"] == "Allow “notes: save”?"
    assert card["detail"] == "title: List\nbody:\n  milk\n  title: other"


def test_a_denial_is_summed_up_in_words(project):
    editor = Editor(project.configure(permissions={"bash": {"rm *": "deny"}}), RICH)
    editor.chat(runs("rm a"))
    editor.finish()
    assert editor.events("tool_end")[0]["summary"].endswith("says to deny bash for “rm *”.")


def test_trust_covers_only_what_the_page_showed(project):
    editor = Editor(project.configure(permissions={"edit": "allow"}), UNTRUSTED)
    shown = overview(editor)["trust"]
    assert (shown["is_trusted"], shown["description"]) == (False, "It permits:\n• allow edit")
    project.configure(permissions={"bash": "allow"})
    with pytest.raises(RequestFailed, match="has just changed"):
        editor.request("creor/trust", digest=shown["digest"])
    editor.request("creor/trust", digest=overview(editor)["trust"]["digest"])
    assert overview(editor)["trust"]["is_trusted"]


def test_a_slash_command_gives_and_withdraws_trust(project):
    editor = Editor(project.configure(permissions={"edit": "allow"}), UNTRUSTED)
    for prompt, is_trusted in (("/trust", False), ("/trust yes", True), ("/trust no", False)):
        editor.chat(prompt=prompt)
        assert overview(editor)["trust"]["is_trusted"] == is_trusted


def test_the_trust_card_says_what_has_changed_and_what_leaves_the_sandbox(project):
    project.configure(permissions={"edit": "allow", "web": "allow"}).creor("trust")
    project.configure(permissions={"edit": "allow"}, mcp={"db": {"command": ["./db"]}})
    editor = Editor(project, RICH)
    editor.chat(says("Hello."))
    assert editor.answer("deny")["detail"].split("\n") == [
        "New since you trusted it:",
        "• use the MCP server db: ./db",
        "No longer there:",
        "• allow web",
        "As before:",
        "• allow edit",
        "This would run outside the sandbox, with all your rights: the MCP server db.",
    ]
    editor.finish()
    assert editor.events("notice")[0]["fix"] == "trust"


def test_trust_that_was_stored_without_its_list_still_counts(project):
    project.configure(permissions={"edit": "allow"}).creor("trust")
    [file] = project.state.glob("consent/*/consent.json")
    stored = json.loads(file.read_text())
    del stored["trusted_permits"]
    file.write_text(json.dumps(stored))
    assert overview(Editor(project, UNTRUSTED))["trust"]["is_trusted"]
