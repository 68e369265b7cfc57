"""Modes and policies in a running session, and creor.json as it is being written."""

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import runs, says, uses, writes


@pytest.fixture
def editor(project):
    return Editor(project, RICH)


def slash(editor, text):
    answer = editor.command("creor.chat", {"prompt": text, "sessionId": editor.session_id})
    editor.session_id = answer["sessionId"]
    return answer["reply"]


def offered(project):
    return {tool["function"]["name"] for tool in project.model.requests[-1]["tools"]}


def status_of(editor, call):
    editor.chat(call)
    editor.finish()
    return editor.events("tool_end")[0]["status"]


@pytest.mark.parametrize("lock", ["/mode plan", "/mode Ask", "/permissions read-only"])
def test_a_lock_withholds_tools_and_refuses_them(project, editor, lock):
    project.configure_user(permissions={"*": "allow"})
    slash(editor, lock)
    assert status_of(editor, writes("f", "")) == "denied"
    assert status_of(editor, runs("touch f")) == "denied"
    assert "read" in offered(project)
    assert "write" not in offered(project)
    assert ("bash" in offered(project)) == (lock == "/mode plan")  # It runs reading commands.
    if lock == "/mode Ask":
        status_of(editor, uses("tool_search", query="bash"))
        assert "bash" in offered(project)
    slash(editor, "/mode agent")
    slash(editor, "/permissions smart")
    assert status_of(editor, runs("touch f")) == "ok" and "bash" in offered(project)


def test_a_lock_set_while_a_card_waits_still_holds(project, editor):
    for call in (writes("f", "x"), runs("touch f")):
        slash(editor, "/mode agent")
        editor.chat(call)
        editor.card()
        slash(editor, "/mode plan")
        editor.answer("allow")
        editor.finish()
        assert (editor.events("tool_end")[0]["status"], project.files()) == ("denied", {})


def test_policies_and_the_sandbox_switch(project, editor):
    slash(editor, "/permissions full-access")
    assert status_of(editor, runs("touch f")) == "ok"
    slash(editor, "/sandbox read-only")
    assert status_of(editor, writes("g", "")) == "denied"
    now = editor.request("creor/settings", session_id=editor.session_id)
    assert (now["settings"]["policy"], now["sandbox"]) == ("full-access", "read-only")
    with pytest.raises(RequestFailed, match='Did you mean "plan"'):
        slash(editor, "/mode paln")


def test_bypass_is_not_restored_with_a_session(project, editor):
    slash(editor, "/permissions bypass")
    assert status_of(editor, runs("touch ../out")) == "ok" and (project / "../out").exists()
    again = Editor(project, RICH).request("creor/settings", session_id=editor.session_id)
    assert (again["settings"]["policy"], again["sandbox"]) == ("smart", "workspace-write")


def test_a_change_applies_within_a_turn_and_a_broken_file_keeps_the_last_rules(project, editor):
    slash(editor, "/permissions full-access")
    editor.chat(
        runs("touch a"),
        runs("touch b").after(lambda: project.configure(permissions={"bash": "deny"})),
        runs("touch c").after(lambda: project.add({"creor.json": '{"permissions": '})),
        says("Done."),
    )
    editor.finish()
    assert [end["status"] for end in editor.events("tool_end")] == ["ok", "denied", "denied"]
    assert "last good rules" in editor.events("notice")[0]["text"]
    assert "creor.json:1" in editor.until(lambda: editor.sent("window/showMessage"))[0]["message"]


def test_the_editors_trust_stands_in_for_the_first_prompt_only(project, editor):
    project.configure(permissions={"edit": "allow"})
    assert status_of(editor, writes("f", "")) == "ok"
    project.configure(permissions={"edit": "allow", "bash": "allow"})
    editor.chat(runs("touch g"))
    assert "allow bash" in editor.answer("deny")["detail"]
    assert editor.answer("deny")["kind"] == "command"


def test_diagnostics_point_at_each_mistake(editor):
    editor.open("creor.json", '{"permissions": { // 🙂\n "bash": "dney",\n "wrte": "ask",}}')
    found = [(d["range"]["start"], d["message"]) for d in editor.marks("creor.json")]
    assert found == [
        ({"line": 1, "character": 9}, 'Unknown permission "dney". Did you mean "deny"?'),
        ({"line": 2, "character": 1}, 'Unknown tool or category "wrte". Did you mean "write"?'),
    ]
    editor.retype("creor.json", "{}")
    editor.until(lambda: not editor.diagnostics[editor.uri("creor.json")])


def test_a_stray_brace_is_named_and_marked(editor):
    editor.open("creor.json", "{}\n}")
    [diagnostic] = editor.marks("creor.json")
    assert diagnostic["message"] == 'Unexpected "}" after the end of the settings.'
    assert diagnostic["range"]["start"] == {"line": 1, "character": 0}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"¦"}', {"permissions", "sandbox"}),
        ('{"Permission": {"¦', {"bash", "web", "external_directory"}),
        ('{"permissions": {"bash": ¦}}', {"allow", "ask", "deny"}),
        ('{"permissions": {"bash": {"rm *": "¦"}}}', {"allow", "ask", "deny"}),
        ('{"sandbox": {"mode": "¦"}}', {"read-only", "workspace-write"}),
    ],
)
def test_completion(editor, text, expected):
    editor.open("creor.json", text.replace("¦", ""))
    items = editor.request(
        "textDocument/completion",
        textDocument={"uri": editor.uri("creor.json")},
        position={"line": 0, "character": text.index("¦")},
    )
    assert expected <= {item["label"] for item in items}


def test_hover(editor):
    editor.open("creor.json", '{"permissions": {"web": "deny"}}')
    hover = editor.request(
        "textDocument/hover",
        textDocument={"uri": editor.uri("creor.json")},
        position={"line": 0, "character": 19},
    )
    assert "webfetch, websearch" in hover["contents"]["value"]
