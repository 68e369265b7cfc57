"""A journal that the first release wrote opens whole."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from creor.config.home import Home
from support.model import runs
from support.project import CHECKOUT

OLD_ROOT = b"/srv/fixture/project"
START = {".gitignore": b"*.log\n", "notes.txt": b"one\ntwo\nthree\n", "old.txt": b"old\n"}


@pytest.fixture
def upgraded(project):
    """The project as the first release left it. Only the journal's root folder is changed."""
    project.add({".gitignore": "*.log\n", "run.log": "a\nb\n"})
    project.add({"notes.txt": "ONE\ntwo\nthree\n", "new/made.txt": "made\n"})
    folder = Home(project.state, project.state).folder_for("undo", project.root)
    journal = shutil.copy(CHECKOUT / "tests/fixtures/format-1/journal.sqlite", folder)
    with closing(sqlite3.connect(journal)) as db, db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        for number, path in db.execute("SELECT number, path FROM steps").fetchall():
            moved = path.replace(OLD_ROOT, os.fsencode(project.root))
            db.execute("UPDATE steps SET path = ? WHERE number = ?", [moved, number])
    return project


def test_its_undone_turn_can_be_redone(upgraded):
    assert upgraded.creor("redo").stdout.startswith("Redid “third”")
    assert (upgraded / "notes.txt").read_text() == "ONE\ntwo\nTHREE\n"


def test_its_turns_are_undone_in_order_and_name_what_was_left_out(upgraded):
    second = upgraded.creor("undo").stdout
    assert second.startswith("Undid “second”")
    assert "run.log (ignored, very large or moved in)" in second
    assert upgraded.creor("undo").stdout.startswith("Undid “first”")
    assert upgraded.files() == START | {"run.log": b"a\nb\n"}


def test_new_turns_join_its_history(upgraded):
    before = upgraded.files()
    upgraded.turn(runs("rm run.log notes.txt"))
    upgraded.creor("undo")
    assert upgraded.files() == before
    assert upgraded.creor("undo").stdout.startswith("Undid “second”")
