"""The watcher that the inventory uses on systems without inotify."""

import shutil
import threading
from contextlib import closing

import pytest

from creor.workspace.index.inventory import Inventory
from creor.workspace.index.watcher import TreeWatcher
from support.project import wait_for


def delete(folder):
    shutil.rmtree(folder)


def move_away(folder):
    shutil.rmtree(folder.with_name("moved away"), ignore_errors=True)
    folder.rename(folder.with_name("moved away"))


@pytest.mark.parametrize("remove", [delete, move_away])
def test_the_inventory_follows_a_workspace_that_is_cloned_again(project, remove):
    project.add({"old": ""})
    with closing(Inventory(project.root, project.state, inotify=False)) as inventory:
        assert inventory.files().keys() == {"old"}
        remove(project.root)
        project.add({"new": ""})
        wait_for(lambda: inventory.files().keys() == {"new"})
        project.add({"later": ""})
        wait_for(lambda: inventory.files().keys() == {"new", "later"})


def test_a_folder_that_was_missing_for_a_while_is_watched_again(project):
    with closing(TreeWatcher(str(project.root))) as watcher:
        delete(project.root)
        assert watcher.drain() is None
        project.root.mkdir()
        assert watcher.drain() is None
        project.add({"new": ""})
        assert wait_for(watcher.drain) == {"new"}


def test_replacing_the_folder_leaves_no_threads_behind(project):
    with closing(TreeWatcher(str(project.root))) as watcher:
        before = threading.active_count()
        for _ in range(5):
            move_away(project.root)
            project.root.mkdir()
            assert watcher.drain() is None
        wait_for(lambda: threading.active_count() <= before)


def test_too_many_changes_ask_for_a_scan_instead_of_piling_up(project, monkeypatch):
    monkeypatch.setattr(TreeWatcher, "_MAX_PENDING_NAMES", 0)
    with closing(TreeWatcher(str(project.root))) as watcher:
        project.add({"a": ""})
        wait_for(lambda: watcher.drain() is None)
