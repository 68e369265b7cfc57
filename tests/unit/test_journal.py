import asyncio
import random
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from creor.agent.state.project import Project
from creor.config.home import Home
from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.tree import Tree
from creor.workspace.index.tree_index import TreeIndex
from creor.workspace.journal import coverage, snapshot
from creor.workspace.journal.housekeeping import enforce_quota
from creor.workspace.journal.recorder import Recorder
from creor.workspace.journal.saved_versions import save_versions, saved_versions
from creor.workspace.journal.store import Journal, JournalTurn, Step

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/b"])
ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(["edit", "write", "remove", "move", "mkdir", "link", "chmod"]),
        NAMES,
        NAMES,
        st.text("ab\né\r", max_size=8),
    ),
    max_size=8,
)


def as_a_command(root, action, name, other, text):
    path = root / name
    if path.resolve() != path and action != "remove":
        return
    with suppress(OSError):
        match action:
            case "write" | "edit":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode("latin-1"))
            case "remove":
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            case "move":
                path.rename(root / other)
            case "mkdir":
                path.mkdir(parents=True)
            case "link":
                path.symlink_to("nowhere")
            case "chmod":
                path.chmod(0o700)


def state(root):
    return {p: (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in root.rglob("*")}


@settings(max_examples=80)
@given(ACTIONS, st.lists(ACTIONS, min_size=1, max_size=3), st.booleans())
def test_undo_restores_the_start_and_redo_the_end(first, steps, has_feed):
    async def play(folder):
        root, turn = folder / "root", JournalTurn("turn", "session", "")
        root.mkdir()
        for action in first:
            as_a_command(root, *action)
        start = state(root)
        project = Project(root, Home(folder, folder))
        await asyncio.to_thread(project.recorder.rescan)
        if not has_feed:  # as on macOS and Windows
            project.tree_index.close()
        for actions in steps:
            if actions and actions[0][0] == "edit":
                with suppress(CreorError):
                    draft = PendingEdits(project.workspace)
                    draft.write(root / actions[0][1], actions[0][3])
                    await project.lander.land(
                        draft.changes(), lambda done: project.journal.record(turn, done)
                    )
                continue
            recording = await asyncio.to_thread(project.recorder.begin, turn, "")
            for action in actions:
                as_a_command(root, *action)
            await asyncio.to_thread(project.recorder.finish, recording)
        end = state(root)
        for undo, wanted in ((True, start), (False, end)):
            report = await project.history.replay([turn], undo=undo, skip_conflicts=False)
            assert (report.conflicts, state(root)) == ([], wanted)
        await project.close()

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(play(Path(folder).resolve()))


def test_without_inotify_a_change_deep_in_a_skipped_folder_is_named(tmp_path):
    root = tmp_path / "root"
    for name in ("changed", "untouched"):
        (root / name / "node_modules/a").mkdir(parents=True)
        (root / name / "node_modules/a/index.js").write_text("1")

    async def play():
        project = Project(root, Home(tmp_path, tmp_path))
        await asyncio.to_thread(project.recorder.rescan)
        project.tree_index.close()
        turn = JournalTurn("turn", "session", "")
        recording = await asyncio.to_thread(project.recorder.begin, turn, "")
        (root / "changed/node_modules/a/index.js").write_text("22")
        changes = await asyncio.to_thread(project.recorder.finish, recording)
        await project.close()
        return [omission.path for omission in changes.omissions]

    assert asyncio.run(play()) == [root / "changed/node_modules"]


def test_the_quota_drops_the_oldest_turns(tmp_path):
    store, noise = Journal(tmp_path, quota_bytes=1_000_000), random.Random(1)
    for number in range(30):
        version = store.put(Content(noise.randbytes(100_000)))
        store.record(JournalTurn(str(number), "session", ""), [Step(tmp_path / "f", None, version)])
        enforce_quota(store)
    kept = store.turns()
    assert 3 < len(kept) < 10 and kept[-1].id == "29"
    assert all(store.change_of(step).after for turn in kept for step in store.steps(turn.id))
    store.close()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_000_000


def test_the_quota_keeps_the_newest_saved_versions(tmp_path):
    store, noise = Journal(tmp_path, quota_bytes=1_000_000), random.Random(1)
    for number in range(30):
        version = store.put(Content(noise.randbytes(100_000)))
        save_versions(store, [(tmp_path / "f", version)], str(number))
        enforce_quota(store)
    kept = saved_versions(store)
    assert 3 < len(kept) < 10 and kept[0].cause == "29"
    assert all(store.get(saved.version) for saved in kept)


def uncovered_after_scans(folder, *rounds):
    """Add each round of files, by name and size, and scan with room for 100,000 bytes."""
    (root := folder / "root").mkdir(exist_ok=True)
    with closing(Recorder(root, Journal(folder, quota_bytes=200_000), folder)) as recorder:
        for sizes in rounds:
            for name, size in sizes.items():
                (root / name).parent.mkdir(exist_ok=True)
                (root / name).write_bytes(b"x" * size)
            recorder.rescan()
        return {gap.path.relative_to(root).as_posix() for gap in recorder.gaps()}


@pytest.mark.parametrize("data_came_first", [False, True])
def test_source_and_databases_come_before_data_when_space_is_short(tmp_path, data_came_first):
    data = {f"image{number}.JPG": 500 for number in range(400)}
    precious = {f"src/m{number}.py": 1_000 for number in range(10)} | {"dev.db": 4_000}
    rounds = [data, precious] if data_came_first else [data | precious]
    uncovered = uncovered_after_scans(tmp_path, *rounds)
    assert uncovered < data.keys() and len(uncovered) > 200


def test_a_file_is_covered_once_there_is_room_again(tmp_path):
    assert uncovered_after_scans(tmp_path, {"a.png": 50_000, "b.png": 60_000}) == {"b.png"}
    assert uncovered_after_scans(tmp_path, {"a.png": 0}, {}) == set()


def test_an_ignored_folder_with_too_many_files_is_named_as_a_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(coverage, "MAX_ENTRIES_OF_IGNORED_FOLDER", 5)
    (tmp_path / "root").mkdir()
    (tmp_path / "root/.gitignore").write_text("data/\nsmall/\n")
    files = {f"{folder}/{number}": 1 for folder in ("data", "src") for number in range(6)}
    assert uncovered_after_scans(tmp_path, files | {"small/a": 1}) == {"data"}


def test_a_tree_past_the_limit_is_refused_before_any_file_is_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_ENTRIES", 5)
    monkeypatch.setattr(TreeIndex, "listing", lambda *_: pytest.fail("a folder was listed"))
    with pytest.raises(snapshot.WorkspaceTooLarge):
        uncovered_after_scans(tmp_path, {f"src/{number}": 1 for number in range(5)})


def test_skipped_folders_do_not_count_towards_the_limit_but_later_files_do(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_ENTRIES", 5)
    packages = {f"node_modules/{number}": 1 for number in range(9)}
    assert uncovered_after_scans(tmp_path, packages | {"a": 1}) == set()
    with pytest.raises(snapshot.WorkspaceTooLarge):
        uncovered_after_scans(tmp_path, {f"src/{number}": 1 for number in range(5)})


def test_using_the_journal_on_the_event_loop_is_an_error(tmp_path):
    async def block_the_loop():
        Journal(tmp_path).turns()

    with pytest.raises(AssertionError, match="worker thread"):
        asyncio.run(block_the_loop())


def test_a_journal_from_a_newer_release_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "journal.sqlite").execute("PRAGMA user_version = 3")
    with pytest.raises(CreorError, match="newer Creor"):
        Journal(tmp_path).turns()


RULES = st.sampled_from(
    [
        "*.log",
        "!keep.log",
        "/a",
        "d/",
        "d/*",
        "!d/e",
        "**/e/b",
        "d/**",
        "[ab]",
        r"\#x",
        "*",
        "!*/",
        "e ",
        "!",
    ]
)


@settings(max_examples=150)
@given(st.lists(RULES, max_size=4), st.lists(RULES, max_size=2))
def test_ignore_rules_agree_with_git(outer, inner):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        files = dict.fromkeys(["a", "x.log", "#x", "d/a", "d/keep.log", "d/e/b", "s/d/a"], "")
        for name, text in (
            files | {".gitignore": "\n".join(outer), "d/.gitignore": "\n".join(inner)}
        ).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        script = "git init -q --template= && git ls-files -o --exclude-standard"
        listed = subprocess.run(
            script,
            shell=True,
            cwd=root,
            env={"HOME": folder},
            capture_output=True,
            text=True,
            check=True,
        )
        assert {name for name, entry in Tree(root).walk() if entry.is_file()} == set(
            listed.stdout.split()
        )
