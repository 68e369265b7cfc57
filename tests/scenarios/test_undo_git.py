"""Undo beside git: what followed HEAD stays, and the report says how to go back."""

import os
import re
import subprocess

import pytest

from support.model import edits, runs
from support.pausing import paused_turn

LINES = "".join(f"line {number}\n" for number in range(10))
WHO = "-c user.name=test -c user.email=test@example.com"


@pytest.fixture
def repository(project):
    """On `main`. The branch `theirs` changes the end of a.txt, adds a file and deletes one."""
    project.add({".gitignore": "__pycache__/\n", "a.txt": f"top\n{LINES}end\n", "old/b.txt": "b\n"})
    project.git("init", "-qb", "main")
    commit(project, "first")
    project.git("switch", "-qc", "theirs")
    project.git("rm", "-qr", "old")
    project.add({"a.txt": f"top\n{LINES}their end\n", "new/c.txt": "something else\n"})
    commit(project, "theirs")
    project.git("switch", "-q", "main")
    return project


def commit(project, message):
    project.git("add", "-A")
    project.git("commit", "-qm", message)


def status(project):
    return project.git("status", "--porcelain").decode()


def head(project):
    return project.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")


def go_back(project, report):
    [command] = re.findall(r"To go back(?: there)?, run: (.*)", report)
    subprocess.run(command, shell=True, cwd=project.root, env=project.env, check=True)


@pytest.mark.parametrize(
    "command",
    [
        "git merge theirs",
        "git switch theirs",
        "git switch --detach theirs",
        "git reset --hard theirs",
        f"git {WHO} cherry-pick theirs",
        "git switch -c mine && git merge theirs",
    ],
)
def test_files_that_followed_head_stay_and_the_given_command_goes_back(repository, command):
    start, files = head(repository), repository.files()
    repository.turn(runs(f"{command}; touch made"), edits("a.txt", "top", "TOP"))
    report = repository.creor("undo").stdout
    assert "2 files changed" in report and "HEAD moved from main at" in report
    assert status(repository) == ""
    assert not (repository / "old").exists()
    go_back(repository, report)
    assert (head(repository), status(repository), repository.files()) == (start, "", files)


def test_a_change_on_top_of_a_merge_is_undone_down_to_the_merge(repository):
    repository.turn(runs("git merge theirs && sed -i s/top/TOP/ a.txt"))
    repository.creor("undo")
    assert (status(repository), "their end" in (repository / "a.txt").read_text()) == ("", True)


def test_uncommitted_work_that_a_reset_destroyed_comes_back_on_the_new_head(repository):
    repository.add({"a.txt": f"my top\n{LINES}end\n"})
    repository.turn(runs("git reset --hard theirs"))
    repository.creor("undo")
    assert (repository / "a.txt").read_text() == f"my top\n{LINES}their end\n"
    assert status(repository) == " M a.txt\n"


def test_uncommitted_work_in_the_same_lines_comes_back_as_it_was(repository):
    repository.add({"a.txt": f"top\n{LINES}my end\n"})
    repository.turn(runs("git reset --hard theirs"))
    repository.creor("undo")
    assert (repository / "a.txt").read_text() == f"top\n{LINES}my end\n"


@pytest.mark.parametrize("then", ["true", f"git {WHO} rebase theirs"])
def test_the_agents_own_commit_is_undone_in_the_files(repository, then):
    start, files = head(repository), repository.files()
    repository.turn(runs(f"sed -i s/line.1/one/ old/b.txt; touch made; git add -A; "
                         f"git {WHO} commit -m work; {then}"))  # fmt: skip
    report = repository.creor("undo").stdout
    assert status(repository) == " D made\n"
    go_back(repository, report)
    assert (head(repository), status(repository), repository.files()) == (start, "", files)


def test_a_turn_that_only_committed_is_not_passed_over(repository):
    repository.turn(edits("a.txt", "top", "TOP"))
    repository.turn(runs(f"git {WHO} commit -am work"), prompt="commit")
    report = repository.creor("undo").stdout
    assert "“commit”" in report and "Undo takes back no commit" in report
    assert status(repository) == ""


def test_undone_changes_that_are_still_staged_are_named(repository):
    repository.add({"a.txt": "staged by the user\n"}).git("add", "a.txt")
    repository.turn(runs("git mv old/b.txt b.txt; echo more >> a.txt"))
    assert "undone changes staged for b.txt, old/b.txt." in repository.creor("undo").stdout


def test_a_mixed_reset_takes_no_file_along(repository):
    repository.git("switch", "-q", "theirs")
    before = repository.files()
    repository.turn(runs("git reset main && sed -i s/top/TOP/ a.txt"))
    repository.creor("undo")
    assert repository.files() == before


def test_the_users_merge_during_a_command_stays(repository):
    with paused_turn(repository, "tests", "touch made"):
        repository.git("merge", "theirs")
    assert "HEAD moved" in repository.creor("undo").stdout
    assert status(repository) == ""


def test_the_same_change_pulled_after_the_turn_stays(repository):
    repository.turn(edits("a.txt", "end\n", "their end\n"))
    repository.git("checkout", ".")
    repository.git("merge", "theirs")
    report = repository.creor("undo").stdout
    assert "followed git's HEAD since the turn, so they stay as they are: a.txt" in report
    assert "Since that turn, git's HEAD has moved" in report
    assert status(repository) == ""


def test_a_change_that_the_user_committed_is_still_undone_after_a_merge(repository):
    repository.turn(edits("a.txt", "top", "TOP"))
    commit(repository, "the agent's work")
    repository.git("merge", "--no-edit", "theirs")
    repository.creor("undo")
    assert (repository / "a.txt").read_text() == f"top\n{LINES}their end\n"


def test_no_reset_is_suggested_over_the_users_later_commit(repository):
    repository.turn(runs("git merge theirs"))
    commit(repository.add({"mine.txt": "mine\n"}), "mine")
    report = repository.creor("undo").stdout
    assert "git switch --detach" in report and "reset" not in report


def test_a_merge_that_stopped_at_a_conflict_is_named(repository):
    commit(repository.add({"a.txt": f"top\n{LINES}my end\n"}), "mine")
    repository.turn(runs(f"git {WHO} merge theirs"))
    assert "git merge --abort" in repository.creor("undo").stdout


@pytest.mark.parametrize("setting", ["core.autocrlf=true", "core.logAllRefUpdates=false"])
def test_other_line_ends_and_a_missing_reflog_make_no_difference(repository, setting):
    repository.git("config", *setting.split("="))
    (repository / ".git/logs/HEAD").unlink()
    (repository / "a.txt").unlink()
    repository.git("checkout", ".")
    repository.turn(runs("git merge theirs && sed -i s/top/TOP/ a.txt"))
    assert "HEAD moved" in repository.creor("undo").stdout
    assert repository.git("diff") == b""


def test_a_repository_inside_the_workspace_is_known_too(project):
    project.add({"inner/a.txt": "a\n"})
    for arguments in ("init -qb main", "add -A", "commit -qm a", "switch -qc b", "rm -q a.txt"):
        project.git(*arguments.split(), cwd="inner")
    project.git("commit", "-qm", "b", cwd="inner")
    project.turn(runs("git -C inner switch main"))
    report = project.creor("undo").stdout
    assert project.files() == {"inner/a.txt": b"a\n"}
    go_back(project, report)
    assert project.files() == {}


def test_a_workspace_below_the_top_of_its_repository_is_known_too(repository):
    repository.git("switch", "-q", "theirs")
    repository.git("switch", "-qc", "later")
    commit(repository.add({"new/c.txt": "later\n"}), "later")
    repository.git("switch", "-q", "theirs")
    repository.root = repository / "new"
    repository.turn(runs("git merge later"), flags=["--yolo"])
    assert "HEAD moved" in repository.creor("undo").stdout
    assert status(repository) == ""


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("leave", ["git reset --hard HEAD~1", "git switch main"])
def test_uncommitted_work_in_a_commit_that_was_left_behind_comes_back(repository, leave, apart):
    before = repository.add({"old/b.txt": "b\nmine\n", "notes.txt": "mine\n"}).files()
    commands = [f"git switch -c wip; git add -A; git {WHO} commit -m wip", leave]
    repository.turn(*map(runs, commands if apart else ["; ".join(commands)]))
    repository.creor("undo")
    assert repository.files() == before


def test_a_new_worktree_stays_and_no_command_on_its_branch_is_suggested(repository):
    repository.turn(runs("git worktree add second theirs"))
    report = repository.creor("undo").stdout
    assert "second is a new git worktree" in report and "run:" not in report
    assert (repository / "second/new/c.txt").exists()


@pytest.mark.parametrize(
    "command", ["git branch -D theirs", "git branch -f theirs main", "git stash drop"]
)
def test_a_lost_branch_or_stash_entry_is_named_with_its_way_back(repository, command):
    repository.add({"a.txt": "mine\n"}).git("stash")
    before = repository.git("show-ref")
    repository.turn(edits("a.txt", "top", "TOP"))
    repository.turn(runs(command), prompt="tidy", flags=["--yolo"])
    report = repository.creor("undo").stdout
    assert "“tidy”" in report
    repository.git(*report.split("To restore it, run: git ")[1].split())
    assert repository.git("show-ref") == before


def test_the_way_back_makes_a_deleted_branch_again(repository):
    repository.git("switch", "-q", "theirs")
    before = (head(repository), repository.git("show-ref"))
    command = "git switch main; git merge theirs; git branch -d theirs"
    repository.turn(runs(command), flags=["--yolo"])
    go_back(repository, repository.creor("undo").stdout)
    assert (head(repository), repository.git("show-ref")) == before


def test_no_reset_is_suggested_after_a_kill(repository):
    with paused_turn(repository, "killed", "git merge theirs") as process:
        os.kill(process.pid, 9)
        process.wait(10)
    commit(repository.add({"mine.txt": "mine\n"}), "mine")
    report = repository.creor("undo").stdout
    assert "git switch --detach" in report and "reset" not in report


def test_a_stashed_change_is_undone_once_it_is_back(repository):
    repository.turn(runs("touch good"))
    repository.turn(edits("a.txt", "top", "TOP"))
    repository.git("stash")
    assert "not in these files now" in repository.creor("undo").stdout
    repository.git("stash", "pop")
    repository.creor("undo")
    assert status(repository) == "?? good\n"
