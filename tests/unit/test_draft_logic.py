"""The parts of drafts that need no process: bases, markers, evidence, `/try` and the store."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from creor.agent.drafting.attempts import TrialPlan
from creor.config.draft_places import DraftPlaces
from creor.config.home import Home
from creor.gate.shell import analyse
from creor.protocol.base import ConfigError, CreorError, PromptError
from creor.protocol.changes import FileChange
from creor.protocol.decoding import decode
from creor.protocol.drafts import DraftSummary
from creor.workspace.changes.merging import merge, merge_with_markers
from creor.workspace.changes.review import FileReview
from creor.workspace.changes.review_conflicts import find_conflicts
from creor.workspace.drafts.commits import make_branches
from creor.workspace.drafts.draft import Draft
from creor.workspace.drafts.evidence import hides_exit_code, is_test_or_build
from creor.workspace.drafts.rebasing import base_after_applying
from creor.workspace.drafts.store import DraftRecord, DraftStore
from creor.workspace.files.workspace import Workspace
from creor.workspace.landing import writing
from support.drafts import LINES, changed


def change(before, after):
    return FileChange(Path("/a.txt"), decode(before.encode()), decode(after.encode()))


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from(range(0, 30, 3)), st.sampled_from(["", "x\n", "x\ny\n"])),
    st.randoms(),
)
def test_applying_in_two_parts_gives_the_whole_draft(replacements, random):
    draft = LINES
    for number, new in replacements.items():
        draft = draft.replace(f"line {number}\n", new)
    offered = change(LINES, draft)
    review = FileReview(offered)
    for hunk in list(review.hunks()):
        review.decide(random.random() < 0.5, hunk.id)
    first = review.accepted() or change(LINES, LINES)
    base = base_after_applying(offered, first)
    assert base.text == first.after.text
    assert merge(base, first.after, offered.after).text == draft


def test_a_retyped_hunk_is_settled_and_a_rejected_one_is_not():
    offered = change(LINES, changed(changed(LINES, 2, "first"), 12, "second"))
    retyped = change(LINES, changed(LINES, 2, "my own words"))
    assert base_after_applying(offered, retyped).text == changed(LINES, 2, "first")


def test_a_hunk_that_lost_a_conflict_stays_in_the_draft():
    offered = change(LINES, changed(changed(LINES, 2, "first"), 12, "second"))
    mine = changed(LINES, 2, "mine")
    accepted = change(mine, changed(mine, 12, "second"))
    assert base_after_applying(offered, accepted).text == changed(LINES, 12, "second")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markers_stand_only_around_the_lines_that_clash(newline):
    texts = ["a\nb\nc\nd\ne", "A\nb\nc\nd\nmine", "a\nb\nC\nd\ntheirs"]
    merged = merge_with_markers(*(text.replace("\n", newline) for text in texts), ("me", "it"))
    expected = "A\nb\nC\nd\n<<<<<<< me\nmine\n=======\ntheirs\n>>>>>>> it\n"
    assert merged == expected.replace("\n", newline)


@pytest.mark.parametrize(
    ("command", "is_evidence"),
    [
        ("uv run pytest -q tests/test_a.py", True),
        ("cd web && CI=1 npm run test:unit", True),
        ("timeout 60 .venv/bin/python -m unittest", True),
        ("npx tsc --noEmit", True),
        ("cargo clippy", True),
        ("go vet ./...", True),
        ("node --test", True),
        ("./gradlew assemble", True),
        ("pip install pytest", False),
        ("npm install -D vitest", False),
        ("cat tests/test_a.py", False),
        ("grep -r test .", False),
        ("test -f build", False),
        ("python -c 'import test'", False),
        ("python latest.py", False),
    ],
)
def test_tests_and_builds_are_told_from_other_commands(command, is_evidence):
    assert is_test_or_build(analyse(command, Path("/"), "")) == is_evidence


@pytest.mark.parametrize(
    ("command", "is_hidden"),
    [
        ("pytest -q 2>&1 | tail", True),
        ("pytest; git commit -am done", True),
        ("npm test || true", True),
        ("make\necho done", True),
        ("cd tests; pytest -k 'a|b' 2>&1 &&\n  ruff check\n", False),
        ("cat list | grep x; make \\\n  all", False),
    ],
)
def test_an_exit_code_that_is_not_the_tests_own_is_noticed(command, is_hidden):
    assert hides_exit_code(command, analyse(command, Path("/"), "")) == is_hidden


@pytest.mark.parametrize(
    ("words", "task", "models"),
    [
        ("fix it", "fix it", [None] * 3),
        ("2 fix 3 bugs", "fix 3 bugs", [None] * 2),
        ("model=a/b model=c/d fix\nit", "fix\nit", ["a/b", "c/d"]),
        ("3 model=a/b model=c/d go", "go", ["a/b", "c/d", "a/b"]),
    ],
)
def test_try_reads_a_count_and_models(words, task, models):
    assert TrialPlan.parse(words) == TrialPlan(task, models)


@pytest.mark.parametrize(
    "words", ["", "3", "0 go", "6 go", "model=a/b", "1 model=a/b model=c/d go"]
)
def test_try_refuses_what_it_cannot_do(words):
    with pytest.raises(PromptError, match="Use /try"):
        TrialPlan.parse(words)


def test_a_draft_cannot_redirect_a_link_to_the_rules(tmp_path):
    view = tmp_path / "view"
    real = tmp_path / "real"
    for folder in (view, real):
        folder.mkdir()
    (view / "creor.json").symlink_to("planted.json")
    (real / "creor.json").symlink_to(view / "settings.json")
    assert DraftPlaces(view, real).users_version(view / "creor.json") == real / "settings.json"


def test_only_old_drafts_without_work_are_ever_removed_unasked(tmp_path):
    store = DraftStore(Home(tmp_path, tmp_path), tmp_path / "work")
    records = {
        "empty": DraftRecord(summary=DraftSummary()),
        "in use": DraftRecord(summary=DraftSummary()),
        "young": DraftRecord(summary=DraftSummary(), updated_at=2**32),
        "cut off": DraftRecord(),
        "files": DraftRecord(summary=DraftSummary(file_count=1)),
        "commits": DraftRecord(summary=DraftSummary(commits=["a b"])),
        "newer": DraftRecord(format=2, summary=DraftSummary()),
    }
    drafts = {name: store.reserve() for name in records}
    for name, record in records.items():
        drafts[name].create(record)
    abandoned = store.reserve()
    os.utime(abandoned.folder, (0, 0))
    with drafts["in use"].in_use():
        store.remove_leftovers()
    assert [name for name, draft in drafts.items() if not draft.folder.exists()] == ["empty"]
    assert not abandoned.folder.exists()
    assert json.loads((drafts["files"].folder / "draft.json").read_text())["format"] == 1
    with pytest.raises(ConfigError, match="newer Creor"):
        drafts["newer"].load()


def new_clone(tmp_path, monkeypatch, files):
    """Return a draft of these files. Only a clone can be opened inside the tests' own process."""
    monkeypatch.setenv("CREOR_DRAFTS", "clone")
    root = tmp_path / "work"
    root.mkdir(exist_ok=True)
    for name, text in files.items():
        (root / name).write_text(text)
    home = Home(tmp_path / "state", tmp_path / "state")
    return Draft(DraftStore(home, root).reserve(), root, home, new=DraftRecord())


def summary_of(draft):
    return draft.contents(lambda _: False)[1]


def test_a_clone_offers_the_deletion_of_a_file_that_came_after_it(tmp_path, monkeypatch):
    draft = new_clone(tmp_path, monkeypatch, {})
    (draft.origin / "later.txt").write_text("later\n")
    draft.begin_turn({}, marks_conflicts=False)
    (draft.root / "later.txt").unlink()
    draft.begin_turn({}, marks_conflicts=False)
    assert [(file.path, file.removed) for file in summary_of(draft).files] == [("later.txt", 1)]


def test_a_clone_follows_a_file_that_becomes_a_folder_and_back(tmp_path, monkeypatch):
    draft = new_clone(tmp_path, monkeypatch, {"a": "file"})
    users = draft.origin / "a"
    users.unlink()
    users.mkdir()
    (users / "inner").write_text("inner")
    draft.begin_turn({}, marks_conflicts=False)
    assert (draft.root / "a/inner").read_text() == "inner"
    shutil.rmtree(users)
    users.write_text("again")
    draft.begin_turn({}, marks_conflicts=False)
    assert (draft.root / "a").read_text() == "again"
    assert summary_of(draft).is_empty


def test_a_full_disk_does_not_cut_short_a_file_of_the_draft(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    draft = new_clone(tmp_path, monkeypatch, {"a.txt": LINES})
    (draft.root / "a.txt").write_text(changed(LINES, 25, "agent"))
    (draft.origin / "a.txt").write_text(changed(LINES, 2, "mine" * 2**20))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, limits[1]))
    try:
        draft.begin_turn({}, marks_conflicts=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(draft.root) == ["a.txt"]
    assert (draft.root / "a.txt").read_text() == changed(LINES, 25, "agent")


def test_markers_that_the_agent_has_left_are_named(tmp_path, monkeypatch):
    draft = new_clone(tmp_path, monkeypatch, {"a.txt": "old\n"})
    (draft.root / "a.txt").write_text("agent\n")
    (draft.origin / "a.txt").write_text("mine\n")
    assert draft.begin_turn({}, marks_conflicts=True) == ["a.txt"]
    assert summary_of(draft).notes == ["Conflict markers are still in a.txt."]


def test_a_clone_does_not_read_through_a_link_that_has_replaced_a_folder(tmp_path, monkeypatch):
    (tmp_path / "work/old/deep").mkdir(parents=True)
    draft = new_clone(tmp_path, monkeypatch, {"old/deep/a.txt": "a\n"})
    (draft.root / "old").rename(draft.root / "new")
    (draft.root / "old").symlink_to("new")
    changes, _ = draft.contents(lambda _: False)
    moves = [(each.moved_from, each.path) for each in changes if each.moved_from]
    assert moves == [(draft.origin / "old/deep/a.txt", draft.origin / "new/deep/a.txt")]


def git(folder, script):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    environment = {"PATH": os.defpath, "HOME": str(folder)}
    for command in script.split(";"):
        words = ["git", *identity, *command.split()]
        subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)


def new_repository(folder):
    folder.mkdir(parents=True)
    (folder / "a.txt").write_text("a\n")
    git(folder, "init -b main; add a.txt; commit -m Start")


@pytest.mark.parametrize(
    ("folder", "script", "note", "is_kept"),
    [
        (".", "stash", "`git stash`", True),
        (".", "checkout a.txt; tag v1", "tags: v1", False),
        ("inner", "commit -am Work; switch --detach HEAD~", "the stash in inner", True),
    ],
)
def test_work_that_only_git_holds_is_named(tmp_path, monkeypatch, folder, script, note, is_kept):
    new_repository(tmp_path / "work")
    new_repository(tmp_path / "work/inner")
    draft = new_clone(tmp_path, monkeypatch, {})
    draft.begin_turn({}, marks_conflicts=False)
    assert summary_of(draft).notes == []
    (draft.root / folder / "a.txt").write_text("work\n")
    git(draft.root / folder, script)
    summary = summary_of(draft)
    assert (summary.file_count, summary.is_empty) == (0, not is_kept)
    assert note in summary.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("users_script", "branch", "expected"),
    [
        ("switch --orphan fix", "fix", "creor/id"),
        ("branch fix", "fix/one", "creor/id"),
        ("branch fix/one; branch creor", "fix", "creor-id"),
        ("branch fix-one", "fix", "fix"),
    ],
)
def test_a_drafts_branch_takes_no_name_that_the_user_needs(
    tmp_path, monkeypatch, users_script, branch, expected
):
    new_repository(tmp_path / "work")
    draft = new_clone(tmp_path, monkeypatch, {})
    git(draft.root, f"switch -c {branch}; commit --allow-empty -m Work")
    git(draft.origin, users_script)
    assert make_branches(draft.origin, draft.pack_commits(), "id") == [expected]


@pytest.mark.parametrize("name", ["draft.json", "bases.sqlite"])
def test_a_damaged_draft_says_where_its_files_are(tmp_path, monkeypatch, name):
    draft = new_clone(tmp_path, monkeypatch, {})
    draft.close()
    (draft.stored.folder / name).write_text("damaged")
    with pytest.raises(CreorError, match=f"{name} is damaged") as caught:
        Draft(draft.stored, draft.origin, draft.own_home)
    assert str(draft.root.parent) in str(caught.value)


def apply_all(draft):
    changes, _ = draft.contents(lambda _: False)
    writing.write([*writing.new_folders(changes), *changes])
    draft.note_applied(changes, changes)


def test_a_new_folder_that_was_applied_is_the_users_to_delete(tmp_path, monkeypatch):
    draft = new_clone(tmp_path, monkeypatch, {})
    (draft.root / "new/deep").mkdir(parents=True)
    (draft.root / "new/deep/a.txt").write_text("a\n")
    apply_all(draft)
    shutil.rmtree(draft.origin / "new")
    (draft.origin / "new").write_text("file\n")
    assert draft.begin_turn({}, marks_conflicts=False) == []
    assert (draft.root / "new").read_text() == "file\n"


def test_a_link_can_be_replaced_by_a_copy_of_its_folder(tmp_path, monkeypatch):
    (tmp_path / "work/shared/deep").mkdir(parents=True)
    (tmp_path / "work/link").symlink_to("shared")
    draft = new_clone(tmp_path, monkeypatch, {"shared/deep/a.txt": "a\n"})
    (draft.root / "link").unlink()
    shutil.copytree(draft.root / "shared", draft.root / "link")
    apply_all(draft)
    assert not (draft.origin / "link").is_symlink()
    assert (draft.origin / "link/deep/a.txt").read_text() == "a\n"


def test_a_repository_that_the_draft_makes_is_kept_whole(tmp_path, monkeypatch):
    draft = new_clone(tmp_path, monkeypatch, {"a.txt": "a\n"})
    git(draft.root, "init; add a.txt; commit -m Start")
    (draft.root / ".git/hooks").mkdir(exist_ok=True)
    (draft.root / ".git/hooks/pre-commit").write_text("true\n")
    apply_all(draft)
    assert os.listdir(draft.origin) == ["a.txt"]
    assert not summary_of(draft).is_empty
    assert draft.with_users_hooks({})["GIT_CONFIG_KEY_0"] == "core.hooksPath"


def test_a_git_setting_of_the_users_is_not_taken_for_the_drafts(tmp_path, monkeypatch):
    new_repository(tmp_path / "work")
    draft = new_clone(tmp_path, monkeypatch, {})
    git(draft.origin, "remote add mine /nowhere")
    assert summary_of(draft).notes == []


def test_a_move_that_the_user_has_made_too_is_no_conflict(tmp_path, monkeypatch):
    draft = new_clone(tmp_path, monkeypatch, {"old.txt": "a\n"})
    for folder in (draft.root, draft.origin):
        (folder / "old.txt").rename(folder / "new.txt")
    changes, _ = draft.contents(lambda _: False)
    assert len(changes) == 2
    assert find_conflicts(changes, Workspace(draft.origin)) == []
