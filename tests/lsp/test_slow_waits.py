"""A long wait tells the user what it is for."""

import sqlite3
from contextlib import closing

from support.editor import RICH, Editor
from support.model import runs


def test_a_slow_wait_for_undo_shows_progress(project):
    editor = Editor(project.configure(permissions={"bash": "allow"}), RICH)
    editor.chat(runs("true"))  # This creates the journal.
    editor.finish()
    [journal] = project.state.rglob("journal.sqlite")

    def progress():
        texts = [event["text"] for event in editor.events("activity")]
        return [text for text in texts if text.startswith("Preparing undo: ")]

    other_process = sqlite3.connect(
        journal, isolation_level=None, timeout=20, check_same_thread=False
    )
    with closing(other_process):
        editor.chat(runs("touch made").after(lambda: other_process.execute("BEGIN IMMEDIATE")))
        assert editor.until(progress)[0].endswith("…")
        assert not (project / "made").exists()
    assert editor.finish()["reason"] == "done"
    assert progress()[-1] == "Preparing undo: done."
    assert (project / "made").exists()
