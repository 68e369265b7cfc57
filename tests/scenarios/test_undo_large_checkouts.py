"""In a large checkout undo refers to git's objects. It stays whole whatever happens to git."""

import os
import shutil
import time

import pytest

from creor.workspace.journal.borrowing import MIN_FILES
from support.model import runs

FILES = {f"src/{number}.txt": f"text {number}\n" for number in range(MIN_FILES + 20)}


def commit(project, files=None):
    project.add(FILES | (files or {}))
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")


def take_snapshot(project):
    time.sleep(0.05)  # A file that has only just changed is copied.
    project.turn(runs("true"))
    assert list(project.state.glob("undo/*/git/store-*")), "nothing was borrowed"


def work_tree(project):
    return {name: data for name, data in project.files().items() if not name.startswith(".git/")}


def forget_history(project):
    project.git("checkout", "-q", "--orphan", "empty")
    project.git("rm", "-rq", "--cached", ".")
    project.git("commit", "-qm", "nothing", "--allow-empty")
    for branch in project.git("branch", "--format=%(refname:short)").decode().split():
        if branch != "empty":
            project.git("branch", "-D", branch)
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(
    "harm", [forget_history, lambda project: shutil.rmtree(project / ".git")], ids=["gc", "deleted"]
)
def test_undo_is_whole_after_git_has_lost_the_objects(project, is_packed, harm):
    commit(project)
    if is_packed:
        project.git("gc", "-q")
    take_snapshot(project)
    harm(project)
    before = work_tree(project)
    project.turn(runs("rm -r src"))
    assert not (project / "src").exists()
    assert project.creor("undo").code == 0
    assert work_tree(project) == before


def test_a_file_that_differs_from_its_object_comes_back_as_it_was(project):
    attributes = "crlf.txt text eol=crlf\nshout.txt filter=shout\n"
    names = ["crlf.txt", "shout.txt", "edited.txt", "assumed.txt", "staged.txt", "tool.sh"]
    project.git("init", "-q")
    project.git("config", "filter.shout.clean", "tr a-z A-Z")
    commit(project, {".gitattributes": attributes} | dict.fromkeys(names, "one\r\n"))
    project.git("update-index", "--assume-unchanged", "assumed.txt")
    project.add(dict.fromkeys(["edited.txt", "assumed.txt", "staged.txt"], "two\r\n"))
    project.git("add", "staged.txt")
    (project / "tool.sh").chmod(0o750)
    take_snapshot(project)
    before = work_tree(project)
    project.turn(runs(f"rm {' '.join(names)}"))
    assert project.creor("undo").code == 0
    assert work_tree(project) == before
    assert os.stat(project / "tool.sh").st_mode & 0o777 == 0o750


def test_the_tile_shows_the_old_text_of_a_borrowed_file(project):
    commit(project)
    take_snapshot(project)
    [diff] = project.turn(runs("echo new > src/7.txt")).last["files"]
    assert diff["hunks"][0]["removed"] == ["text 7"]
