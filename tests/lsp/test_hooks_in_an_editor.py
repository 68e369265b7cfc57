"""Hooks beside an editor, whose user may have unsaved text or stop the turn."""

import json

from support.editor import RICH, Editor
from support.model import edits


def editor_with_hook(project, **hook):
    """The plugin is the user's own, so it needs no trust."""
    folder = project.state / "plugins/tidy"
    folder.mkdir(parents=True)
    (folder / "plugin.json").write_text(json.dumps({"hooks": [hook]}))
    project.creor("plugins", "--enable", "tidy")
    return Editor(project.add({"a": "1\n\n\n\nend\n"}), RICH)


def test_a_formatter_leaves_a_file_with_unsaved_text_alone(project):
    editor = editor_with_hook(project, on="after_edit", command=["rm", "${FILES}"])
    editor.open("a")
    editor.type("a", 4, 0, "my ")
    editor.chat(edits("a", "1", "2"))
    editor.decide("a", accept=True)
    editor.finish()
    assert project.files() == {"a": b"1\n\n\n\nend\n"}
    assert "does not see the unsaved edit of a" in editor.events("notice")[-1]["text"]


def test_stopping_the_turn_stops_a_hook(project):
    editor = editor_with_hook(project, on="turn_end", command=["sh", "-c", "echo on; sleep 60"])
    editor.chat()
    editor.until(lambda: editor.events("tool_output"))
    editor.command("creor.cancel", {"sessionId": editor.session_id})
    assert editor.finish()["reason"] == "cancelled"
    assert editor.events("tool_end")[0]["summary"] == "stopped by the user"
