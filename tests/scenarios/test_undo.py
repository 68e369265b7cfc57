import json
import os
import subprocess
import sys
import time

import pytest

from support.model import edits, runs, uses, writes
from support.project import EVERYTHING

LONG = "top\n" + "".join(f"line {n}\n" for n in range(20)) + "end\n"
AGAIN = ["--continue", *EVERYTHING]


def tree(folder):
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def test_undo_covers_commands_keeps_later_work_and_can_be_redone(project):
    project.add({"f": LONG, "g": "old\n", "gone": "back\n"})
    run = project.turn(
        edits("f", "top", "TOP"), runs("echo new > g; rm gone; mkdir d; touch d/made")
    )
    assert [(f["path"], f["kind"]) for f in run.last["files"]] == [
        ("d/made", "create"),
        ("g", "modify"),
        ("gone", "delete"),
    ]
    assert run.last["files"][1]["hunks"][0]["added"] == ["new"]
    project.add({"f": (project / "f").read_text() + "mine\n", "notes": "mine\n"})
    after = project.files()

    assert project.creor("undo").stdout.startswith("Undid “go”: 4 files changed.")
    assert project.files() == {
        "f": f"{LONG}mine\n".encode(),
        "g": b"old\n",
        "gone": b"back\n",
        "notes": b"mine\n",
    }
    assert not (project / "d").exists()
    assert "nothing to undo" in project.creor("undo").stderr
    assert project.creor("redo").code == 0
    assert project.files() == after
    project.turn(flags=AGAIN)
    assert "The user undid your changes" in project.model.told


@pytest.mark.parametrize(
    "command",
    [
        "rm -r d",
        "mv d e",
        "rm -r d; echo x > d",
        "rm f; mkdir -p f/g; touch f/g/h",
        "rm -r d; ln -s /etc d",
        "chmod +x f; chmod 700 d; rm link; ln -s d link; rmdir empty",
        "sed -i s/a/b/ f d/*/*; head -c 99 /dev/urandom >> blob",
        "touch \"$(printf 'caf\\351')\" 'a b' $'new\\nline'",
        "mkdir -p n/{1..30}; touch n/{1..30}/{1..200}; rm f",  # more events than the kernel queues
    ],
)
def test_undo_and_redo_are_exact(project, command):
    project.add({"f": "a\n", "d/sub/g": "a\n", "blob": b"\0\1"})
    (project / "empty").mkdir()
    (project / "link").symlink_to("f")
    before = tree(project.root)
    project.turn(runs(command))
    after = tree(project.root)
    assert after != before
    assert (project.creor("undo").code, tree(project.root)) == (0, before)
    assert (project.creor("redo").code, tree(project.root)) == (0, after)


def test_what_the_user_does_between_two_steps_stays(project):
    project.add({"f": LONG})

    def user_edits():
        project.add({"f": (project / "f").read_text().replace("line 9", "mine"), "own": "x"})

    project.turn(runs("sed -i s/top/TOP/ f"), runs("sed -i s/end/END/ f").after(user_edits))
    project.creor("undo")
    assert project.files() == {"f": LONG.replace("line 9", "mine").encode(), "own": b"x"}


def test_a_conflict_is_shown_and_never_overwritten(project):
    project.add({"f": LONG}).turn(edits("f", "top", "TOP"), writes("new", "x\n"))
    before = project.add({"f": LONG.replace("top", "TOP, and mine")}).files()
    run = project.creor("undo")
    assert (run.code, project.files()) == (1, before)
    assert "Conflict in f" in run.stdout and "+TOP, and mine" in run.stdout
    assert json.loads(project.creor("undo", "--skip-conflicts", "--json").stdout)["files"] == [
        "new"
    ]
    assert project.files() == {"f": before["f"]}


def test_turns_come_back_in_order_until_there_is_new_work(project):
    for number in "12":
        project.turn(runs(f"echo {number} >> f"))
    project.turn(uses("ls"))
    seen = []
    for verb in ("undo", "undo", "redo", "redo", "undo"):
        project.creor(verb)
        seen.append(project.files().get("f"))
    assert seen == [b"1\n", None, b"1\n", b"1\n2\n", b"1\n"]
    project.turn(writes("g", "x"))
    assert "nothing to redo" in project.creor("redo").stderr


@pytest.mark.parametrize(
    ("only", "names", "prompts"),
    [([], "a", "a"), (["--only", "files"], "a", "abc"), (["--only", "conversation"], "abc", "a")],
)
def test_rewind_to_an_earlier_message(project, only, names, prompts):
    for name in "abc":
        project.turn(writes(name, "x"), prompt=name, flags=EVERYTHING if name == "a" else AGAIN)
    assert project.creor("undo", "--list").stdout.splitlines()[1] == "  2  b  (changed files)"
    listed = project.creor("undo", "--list", "--json").events[1]
    assert (listed["number"], listed["text"], listed["state"]) == (2, "b", "changed files")
    assert project.creor("undo", "--to", "2", *only).code == 0
    project.turn(flags=AGAIN)
    said = [m["content"] for m in project.model.requests[-1]["messages"] if m["role"] == "user"]
    assert (sorted(project.files()), [text for text in said if len(text) == 1]) == (
        [*names],
        [*prompts],
    )
    project.creor("redo")
    assert sorted(project.files()) == [*"abc"]


def test_nested_repositories_are_covered_and_no_git_folder_is_touched(project):
    project.add({"f": "a\n", "inner/g.log": "a\n", ".gitignore": "*.log\n"})
    for place in (".", "inner"):
        project.git("init", "-q", cwd=place)
    project.turn(runs("echo b | tee f inner/g.log; git add f; git -C inner add g.log"))
    internals = [tree(project / name) for name in (".git", "inner/.git")]
    project.creor("undo")
    assert (project / "f").read_text() == (project / "inner/g.log").read_text() == "a\n"
    assert [tree(project / name) for name in (".git", "inner/.git")] == internals


def test_an_ignored_file_is_covered_and_a_very_large_one_is_named(project):
    project.add({".gitignore": "*.log\n", "big": b"\0" * 9 * 2**20, "a.log": "a\n"})
    run = project.turn(runs("echo b | tee -a a.log big f"))
    assert run.last["left_out"] == ["big"]
    assert "big (larger than 8 MiB)" in project.creor("undo").stdout
    assert (project / "a.log").read_text() == "a\n"


@pytest.mark.parametrize(
    "command",
    [
        "rm .gitignore; echo more >> secret",
        "mv secret visible; touch f",
        "mv secret a; mv a b; sed -i '$ a more' b; touch f",
    ],
)
def test_undo_never_deletes_a_file_that_was_only_hidden_from_it(project, command):
    project.add({".gitignore": "secret\n", "secret": "precious\n"})
    os.utime(project / "secret", (time.time() - 60,) * 2)
    project.turn(runs(command), runs("true"))
    assert project.creor("undo").code == 0
    assert any(data.startswith(b"precious") for data in project.files().values())


def test_undo_keeps_a_file_that_was_moved_in_from_a_folder_that_it_skips(project):
    project.add({"node_modules/notes": "precious\n"})
    os.utime(project / "node_modules/notes", (time.time() - 60,) * 2)
    project.turn(runs("mv node_modules/notes ."))
    assert "notes (older than the command" in project.creor("undo").stdout
    assert project.files() == {"notes": b"precious\n"}


def test_an_ignored_file_moves_back_with_its_folder(project):
    project.add({".gitignore": ".env\n", "app/.env": "A=1\n", "app/main.c": ""})
    project.turn(runs("mv app svc"))
    assert "svc/.env → app/.env" in project.creor("undo").stdout
    assert not (project / "svc").exists()


def test_a_file_that_only_searches_ignore_is_covered(project):
    project.add({".ignore": "vendor/\n", "vendor/a": "old\n"})
    project.turn(runs("sed -i s/old/new/ vendor/a"))
    project.creor("undo")
    assert (project / "vendor/a").read_text() == "old\n"


def test_a_change_through_another_hard_link_is_not_lost(project):
    project.add({"a": "1\n"})
    os.link(project / "a", project.folder / "outside")
    project.turn(
        runs("true"),
        runs("echo 3 >> a").after(lambda: (project.folder / "outside").write_text("2\n")),
    )
    project.creor("undo")
    assert project.files() == {"a": b"2\n"}


def test_creors_own_state_may_lie_in_the_workspace(project):
    project.env["CREOR_HOME"] = str(project / "state")
    assert [f["path"] for f in project.turn(runs("touch f")).last["files"]] == ["f"]


KILLED_WHILE_WRITING = """
import os, sys
from creor.cli.app import main

def die(event, arguments):
    if event == "open" and str(arguments[0]).endswith("/c") and arguments[2] & os.O_WRONLY:
        os.kill(os.getpid(), 9)

sys.addaudithook(die)
main()
"""


@pytest.mark.parametrize("next_run", [["exec", "go"], ["undo"]])
def test_a_change_set_cut_short_by_a_kill_is_rolled_back(project, next_run):
    before = project.add(dict.fromkeys("abc", "old old\n")).files()
    changes = [{"file_path": name, "old_string": "old old", "new_string": "new"} for name in "abc"]
    project.model.will(uses("multiedit", edits=changes))
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, "exec", *EVERYTHING, "go"]
    assert subprocess.run(command, cwd=project.root, env=project.env).returncode == -9
    assert project.files() == {"a": b"new\n", "b": b"new\n", "c": b"old old\n"}
    project.add({"b": "mine\n", "c": "ned old\n"})  # later work, and a write torn after two bytes
    assert "crash" in project.creor(*next_run).stdout
    assert project.files() == before | {"b": b"mine\n"}
