"""Undoing part of a turn, renames, and getting back what an undo replaced."""

import json
import os

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import edits, runs, uses, writes
from support.project import EVERYTHING

MIDDLE = "".join(f"line {number}\n" for number in range(10))
TEXT = f"top\n{MIDDLE}end\n"
RENAME_PATCH = "*** Update File: a.txt\n*** Move to: sub/b.txt\n@@\n-top\n+TOP\n@@\n-end\n+END\n"
RENAMES = [
    [uses("apply_patch", patch=RENAME_PATCH)],
    [runs("mkdir sub; sed 's/top/TOP/; s/end/END/' a.txt > sub/b.txt; rm a.txt")],
    [runs("mv a.txt c"), runs("mkdir sub; mv c sub/b.txt"), runs("sed -i 's/^[te].*/\\U&/' sub/*")],
]


class Panel:
    """The list of a finished turn's changed files."""

    def __init__(self, project, *answers):
        project.configure_user(permissions={"bash": "allow", "edit": "allow"})
        self.editor = Editor(project, RICH)
        self.editor.chat(*answers)
        self.editor.finish()
        self.turn = self.editor.events("turn_start")[0]["turn"]

    def ask(self, method, **params):
        return self.editor.request(f"creor/{method}", turn=self.turn, **params)

    def rows(self):
        return [(file["kind"], file["path"]) for file in self.ask("changes")["files"]]


@pytest.fixture
def skipped(project):
    """A turn that was undone but for a.txt, whose first line the user had changed again."""
    project.add({"a.txt": TEXT}).turn(writes("earlier", "x\n"), prompt="earlier")
    flags = ["--continue", *EVERYTHING]
    project.turn(edits("a.txt", "top", "TOP"), writes("b.txt", "b\n"), flags=flags)
    project.add({"a.txt": TEXT.replace("top", "MINE")})
    project.creor("undo", "--skip-conflicts")
    assert project.files().keys() == {"a.txt", "earlier"}
    return project


@pytest.mark.parametrize("arguments", [[], ["--to", "2"]])
def test_the_skipped_rest_of_a_turn_is_undone_once_it_can_be(skipped, arguments):
    assert "(undone in part)" in skipped.creor("undo", "--list").stdout
    skipped.add({"a.txt": TEXT.replace("top", "TOP")})
    skipped.creor("undo", *arguments)
    assert skipped.files() == {"a.txt": TEXT.encode(), "earlier": b"x\n"}


def test_a_rewind_does_not_pass_over_the_skipped_rest(skipped):
    run = skipped.creor("undo", "--to", "1")
    assert run.code == 1 and "Conflict in a.txt" in run.stdout


def test_a_rest_that_is_still_in_conflict_does_not_bar_the_earlier_turns(skipped):
    assert "“earlier”" in skipped.creor("undo").stdout


def test_the_panel_keeps_listing_the_skipped_rest(project):
    panel = Panel(project.add({"a.txt": TEXT}), edits("a.txt", "top", "TOP"), writes("b", "b\n"))
    project.add({"a.txt": TEXT.replace("top", "MINE")})
    panel.ask("replay", undo=True, skip_conflicts=True)
    changes = panel.ask("changes")
    assert (changes["undone"], changes["restored_count"], changes["file_count"]) == (True, 1, 2)
    assert [(file["path"], file["note"]) for file in changes["files"]] == [
        ("a.txt", "changed since")
    ]


def test_a_rewind_takes_back_a_turn_whose_messages_alone_were_rewound(project):
    project.turn(writes("a", "a\n"))
    project.turn(writes("b", "b\n"), flags=["--continue", *EVERYTHING])
    project.creor("undo", "--to", "2", "--only", "conversation")
    project.creor("undo", "--to", "1")
    assert project.files() == {}


@pytest.mark.parametrize("steps", RENAMES)
def test_a_rename_is_one_row_and_is_undone_as_one(project, steps):
    panel = Panel(project.add({"a.txt": TEXT}), *steps)
    [row] = panel.ask("changes")["files"]
    assert (row["kind"], row["moved_from"], row["path"]) == ("move", "a.txt", "sub/b.txt")
    panel.ask("takeBack", path="sub/b.txt")
    assert project.files() == {"a.txt": TEXT.encode()}


def test_one_hunk_of_a_renamed_file_is_undone_by_itself(project):
    panel = Panel(project.add({"a.txt": TEXT}), *RENAMES[0])
    [row] = panel.ask("changes")["files"]
    panel.ask("takeBack", path="sub/b.txt", hunk_id=row["hunks"][0]["id"])
    assert project.files() == {"sub/b.txt": TEXT.replace("end", "END").encode()}


@pytest.mark.parametrize("steps", RENAMES)
def test_undoing_a_rename_takes_the_users_later_lines_along(project, steps):
    project.add({"a.txt": TEXT}).turn(*steps)
    project.add({"sub/b.txt": (project / "sub/b.txt").read_text().replace("line 5", "mine")})
    after = project.files()
    assert project.creor("undo").stdout == "Undid “go”: 1 file changed.\n  sub/b.txt → a.txt\n"
    assert project.files() == {"a.txt": TEXT.replace("line 5", "mine").encode()}
    project.creor("redo")
    assert project.files() == after


def test_a_rename_in_conflict_is_skipped_whole(project):
    project.add({"a.txt": TEXT}).turn(runs("mv a.txt b.txt"))
    before = project.add({"a.txt": "a new file\n"}).files()
    assert "Its other name, a.txt, is in use again" in project.creor("undo").stdout
    project.creor("undo", "--skip-conflicts")
    assert project.files() == before


@pytest.mark.parametrize("steps", [[writes("sub/b.txt", "new\n")], RENAMES[0]])
def test_undoing_a_file_has_a_redo(project, steps):
    panel = Panel(project.add({"a.txt": TEXT}), *steps)
    after, rows = project.files(), panel.rows()
    [taken_back] = panel.ask("takeBack", path="sub/b.txt")["taken_back"]
    assert (taken_back["path"], panel.rows()) == ("sub/b.txt", [])
    assert panel.ask("putBack", id=taken_back["id"])["taken_back"] == []
    assert (project.files(), panel.rows()) == (after, rows)
    with pytest.raises(RequestFailed, match="already redone"):
        panel.ask("putBack", id=taken_back["id"])


def test_redo_brings_back_the_hunks_that_were_undone_last_first(project):
    project.add({"a.txt": TEXT})
    panel = Panel(project, edits("a.txt", "top", "TOP"), edits("a.txt", "end", "END"))
    for _ in range(2):
        [row] = panel.ask("changes")["files"]
        panel.ask("takeBack", path="a.txt", hunk_id=row["hunks"][0]["id"])
    seen = []
    for _ in range(2):
        project.creor("redo")
        seen.append((project / "a.txt").read_text())
    assert seen == [f"top\n{MIDDLE}END\n", f"TOP\n{MIDDLE}END\n"]


def test_what_an_undo_replaced_can_be_recovered_after_later_turns(project):
    project.add({"a.txt": "old\n"}).turn(runs("echo new > a.txt; mkdir d; echo made > d/b.txt"))
    project.creor("undo")
    project.turn(writes("c.txt", "later\n"))
    assert "creor recover" in project.creor("redo").stderr
    listed = {each["path"]: each for each in project.creor("recover", "--json").events}
    assert listed["a.txt"]["cause"] == "before the undo of “go”"
    for each in listed.values():
        assert project.creor("recover", str(each["number"])).code == 0
    assert project.files() == {"a.txt": b"new\n", "d/b.txt": b"made\n", "c.txt": b"later\n"}


def test_a_recovery_can_be_undone(project):
    project.add({"a.txt": "old\n"}).turn(runs("echo new > a.txt"))
    project.creor("undo")
    project.add({"a.txt": "mine\n"}).creor("recover", "1")
    assert project.creor("undo").stdout.startswith("Undid “Recover a.txt”")
    assert project.files() == {"a.txt": b"mine\n"}


def test_an_editor_recovers_with_a_slash_command(project):
    panel = Panel(project, writes("a.txt", "made\n"))
    panel.ask("replay", undo=True)
    assert "a.txt, before" in panel.editor.command("creor.chat", {"prompt": "/recover"})["reply"]
    panel.editor.command("creor.chat", {"prompt": "/recover 1"})
    assert project.files() == {"a.txt": b"made\n"}


def test_an_unknown_version_is_bad_usage(project):
    run = project.creor("recover", "7")
    assert run.code == 2 and "no saved version 7" in run.stderr


def test_undo_works_from_a_subfolder(project):
    project.add({"src/deep/a.txt": "old\n"}).turn(edits("src/deep/a.txt", "old", "new"))
    top, project.root = project.root, project / "src/deep"
    assert "(changed files)" in project.creor("undo", "--list").stdout
    run = project.creor("undo", "--json")
    assert (json.loads(run.stdout)["files"], run.stderr) == (["src/deep/a.txt"], f"In {top}:\n")


def test_undo_does_not_reach_out_of_a_repository(project):
    project.add({"other/a.txt": "a\n"}).turn(writes("made", "x\n"))
    project.git("init", "-q", cwd="other")
    project.root = project / "other"
    assert "nothing to undo" in project.creor("undo").stderr


@pytest.mark.parametrize(
    "command", ["mv a.txt t; mkdir a.txt; mv t a.txt/main", "mv a.txt b.txt; echo new > a.txt"]
)
def test_an_old_file_whose_name_was_used_again_goes_back(project, command):
    os.utime(project.add({"a.txt": TEXT}) / "a.txt", (0, 10**9))
    project.turn(runs(command))
    project.creor("undo")
    assert project.files() == {"a.txt": TEXT.encode()}


def test_a_folder_in_the_way_is_a_conflict_that_can_be_skipped(project):
    project.add({"a": "a\n"}).turn(runs("rm a; mkdir a; touch other"))
    project.add({"a/mine": "mine\n"})
    assert "Conflict in a: It is a folder now" in project.creor("undo").stdout
    assert project.creor("undo", "--skip-conflicts").code == 0
    assert project.files() == {"a/mine": b"mine\n"}
