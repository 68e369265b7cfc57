import shutil

import pytest

from support.model import edits, reads, runs, uses, writes

COMMIT = "git -c user.name=t -c user.email=t@example.com commit -qam work"
ENTER, REMOVE = uses("worktree", action="enter", name="try"), {"action": "leave", "remove": True}


@pytest.fixture
def project(project):
    project.add({"a.txt": "old\n", "keys/tracked": "CANARY-1"})
    project.git("init", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    project.add({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {project.folder}/hooked\n"})
    (project / ".git/hooks/post-checkout").chmod(0o755)
    return project


def test_work_goes_to_the_worktree_under_the_workspaces_rules(project):
    project.add({"keys/untracked": "CANARY-2"}).configure(permissions={"read": {"/keys/": "deny"}})
    tree = project / ".creor/worktrees/try"
    run = project.turn(
        ENTER,
        edits("a.txt", "old", "new"),
        uses("grep", pattern="new"),
        runs("echo made > b.txt; cat keys/* ../../../keys/*; touch ../../../escaped; pwd"),
        reads("keys/tracked"),
        writes("../../../a.txt", "outside"),
    )
    assert run.statuses == ["ok"] * 4 + ["denied"] * 2 and "CANARY" not in run.stdout
    assert run.of_type("tool_end")[2]["output"].startswith("a.txt:1:new")
    assert ((project / "a.txt").read_text(), (tree / "a.txt").read_text()) == ("old\n", "new\n")
    assert not (project / "escaped").exists() and not (project.folder / "hooked").exists()
    assert b".creor" not in project.git("status", "--porcelain")

    assert project.turn(runs("pwd"), flags=["--continue", "--auto", "medium"]).last[
        "output"
    ] == str(tree)
    assert project.creor("undo").code == 0
    assert (tree / "a.txt").read_text() == "old\n" and not (tree / "b.txt").exists()


def test_unmerged_work_is_never_dropped_unasked(project):
    def leave():
        return uses("worktree", **REMOVE)

    def enter():
        return uses("worktree", action="enter", name="try")

    run = project.turn(
        *(enter(), edits("a.txt", "old", "new"), leave()),
        *(enter(), runs(COMMIT), leave()),
        runs("git merge -q creor/try"),
        *(enter(), leave()),
        flags=["--yolo"],
    )
    left = [each for each in run.of_type("tool_end") if each["tool"] == "worktree"][1::2]
    assert [each["summary"] for each in left] == ["kept", "kept", "removed"]
    assert left[0]["output"].endswith("a.txt") and "1 commit on no other" in left[1]["output"]
    assert project.git("branch") == b"* main\n" and not (project / ".creor/worktrees/try").exists()
    # The merge stays, and nothing is said of the worktree that is gone.
    run = project.creor("undo")
    assert (run.code, run.stdout.count("HEAD moved"), "worktrees" in run.stdout) == (0, 1, False)
    project.git(*run.stdout.split("To go back, run: git ")[1].split())
    assert (project / "a.txt").read_text() == "old\n"


def test_a_copy_in_a_worktree_is_as_closed_as_its_original(project):
    project.add({"other/private": "CANARY-3", "pkg/keys/a": "CANARY-4", "pkg/b": "CANARY-5"})
    project.git("add", ".")
    project.git("commit", "-m", "more")
    project.root /= "pkg"
    denied = {"/keys/": "deny", str(project / "b"): "deny"}
    project.configure(permissions={"read": denied, "external_directory": "deny"})
    copy = ".creor/worktrees/try"
    run = project.turn(
        uses("worktree", action="enter", name="try"),
        reads("b"),
        runs("cat b"),
        uses("worktree", action="leave"),
        reads(f"{copy}/pkg/keys/a"),
        reads(f"{copy}/other/private"),
        runs(f"cd {copy}/pkg; find . -type f -exec cat {{}} +"),
        uses("grep", pattern="CANA.Y", path=copy),
    )
    assert "CANARY" not in run.stdout and (project / copy / "pkg/b").exists()


def test_own_files_and_running_commands_keep_a_worktree_and_a_deleted_one_returns(project):
    def enter():
        return uses("worktree", action="enter", name="try")

    run = project.turn(
        enter(),
        uses("todo", todos=[{"content": "one", "status": "pending"}]),
        writes(".creor/skills/x/SKILL.md", "hours of work"),
        runs("sleep 60", background=True),
        uses("worktree", **REMOVE),
        flags=["--yolo"],
    )
    assert run.last["output"].endswith(":\ncommand-1 is still running\n.creor/skills/x/SKILL.md")
    shutil.rmtree(project / ".creor")
    assert project.turn(enter(), reads("a.txt")).statuses == ["ok", "ok"]
