from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from creor.protocol.base import CreorError
from creor.protocol.changes import Content, FileChange
from creor.workspace.changes.merging import MergeConflict, merge_text
from creor.workspace.changes.review import FileReview
from creor.workspace.files.lines import changed_spans


def review(before, after, **more):
    return FileReview(
        FileChange(Path("/f"), Content().with_text(before), Content().with_text(after), **more)
    )


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", "A\nb\nC\n"),
        ("a\nb\n", "a\r\nb\r\n", "a\nB\nx\n", "a\r\nB\r\nx\r\n"),
        ("a\nb\n", "a\nx\nb\n", "a\ny\nb\n", None),
        ("a\nb\n", "a\nx\nb\n", "", None),
        ("a\n", "a\nmine\n", "a", None),
    ],
)
def test_merges(base, ours, theirs, merged):
    if merged is None:
        with pytest.raises(MergeConflict):
            merge_text(base, ours, theirs)
    else:
        assert merge_text(base, ours, theirs) == merged


@given(st.lists(st.sampled_from(["same", "ours", "theirs"]), max_size=20))
def test_a_merge_holds_both_sides_changes(owners):
    def version(*sides):
        return "".join(f"{n} {owner * (owner in sides)}\n-{n}\n" for n, owner in enumerate(owners))

    assert merge_text(version(), version("ours"), version("theirs")) == version("ours", "theirs")


TEXTS = st.text("ab\n", max_size=30)


@given(TEXTS, TEXTS, st.randoms())
def test_hunks_can_be_decided_in_any_order(before, after, random):
    file = review(before, after)
    choices = [(hunk, random.random() < 0.5) for hunk in file.hunks()]
    expected = before.split("\n")
    for hunk, accept in reversed(choices):
        if accept:
            expected[hunk.old_start - 1 : hunk.old_start - 1 + len(hunk.removed)] = hunk.added
    for hunk, accept in random.sample(choices, len(choices)):
        file.decide(accept, hunk.id)
    assert not file.pending and file.left == file.right
    assert file.left.split() == "\n".join(expected).split()
    assert (file.accepted() is None) == (not any(accept for _, accept in choices))


def test_a_second_click_never_decides_a_hunks_twin():
    file = review("a\n1\na\n", "b\n1\nb\n")
    first, _ = file.hunks()
    file.decide(True, first.id)
    with pytest.raises(CreorError, match="already decided"):
        file.decide(True, first.id)


def test_the_hunks_of_a_move_are_decided_singly():
    file = review("a\n1\na\n", "b\n1\nb\n", moved_from=Path("/g"))
    first, second = file.hunks()
    file.decide(False, first.id)
    file.decide(True, second.id)
    assert (file.accepted().moved_from, file.accepted().after.text) == (Path("/g"), "a\n1\nb\n")


def test_a_move_with_every_hunk_rejected_does_not_happen():
    file = review("a\n1\na\n", "b\n1\nb\n", moved_from=Path("/g"))
    file.decide(False)
    assert not file.pending and file.accepted() is None


def test_retyping_keeps_the_decisions_on_other_hunks():
    file = review("a\n1\nb\n2\nc\n", "A\n1\nB\n2\nC\n")
    first, _, last = file.hunks()
    file.decide(True, first.id)
    file.decide(False, last.id)
    file.amend("A\n1\nmine\nmore\n2\nc\n")
    assert [hunk.added for hunk in file.hunks()] == [["mine", "more"]]
    file.undecide(last.id)
    assert (file.left, file.right) == ("A\n1\nb\n2\nc\n", "A\n1\nmine\nmore\n2\nC\n")


@given(TEXTS, TEXTS, st.lists(TEXTS, max_size=3), st.randoms())
def test_retyping_never_loses_the_original_or_the_typed_text(before, after, typings, random):
    file = review(before, after)
    for typed in typings:
        for hunk in list(file.hunks()):
            if random.random() < 0.6:
                file.decide(random.random() < 0.5, hunk.id)
        file.amend(typed)
        assert file.right == typed
    file.reject()
    assert file.left == file.right == before


@given(TEXTS, TEXTS, TEXTS, st.randoms())
def test_rejecting_a_rebased_review_leaves_the_current_text(before, after, current, random):
    file = review(before, after)
    for hunk in list(file.hunks()):
        file.decide(random.random() < 0.7, hunk.id)
    file.rebase(Content().with_text(current), "It changed.")
    assert file.conflicts
    file.reject()
    assert file.left == file.right == current


def test_a_rebase_reopens_only_the_hunk_whose_lines_changed():
    file = review("a\n1\nb\n2\nc\n", "A\n1\nB\n2\nC\n")
    file.decide(False, next(file.hunks()).id)
    file.decide(True)
    file.rebase(Content().with_text("new\nlines\n1\nmine\n2\nc\n"), "It changed.")
    [conflict] = file.hunks()
    assert (conflict.removed, conflict.added) == (["mine"], ["B"])
    assert file.left == "new\nlines\n1\nmine\n2\nC\n"


def test_a_very_large_diff_is_still_right():
    old = [f"{n}\n" for n in range(30_000)]
    new = [line if n % 1000 else "x\n" for n, line in enumerate(old)] + ["end\n"]
    assert len(changed_spans(old, new)) == 31


def test_a_blank_line_inside_a_hunk_is_not_counted_as_changed(tmp_path):
    sides = [Content(text.encode(), text=text) for text in ("a\n\nb\n", "A\n\nB\n")]
    diff = FileReview(FileChange(tmp_path / "f", *sides)).diff(tmp_path)
    assert (len(diff.hunks), diff.added, diff.removed) == (1, 2, 2)
