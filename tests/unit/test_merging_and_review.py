from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from creor.protocol.base import CreorError
from creor.protocol.changes import Content, FileChange
from creor.workspace.lines import changed_spans
from creor.workspace.merging import MergeConflict, merge_text
from creor.workspace.review import FileReview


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


def test_a_move_is_decided_as_one():
    file = review("a\n1\na\n", "b\n1\nb\n", moved_from=Path("/g"))
    file.decide(False, next(file.hunks()).id)
    assert not file.pending and file.accepted() is None


def test_a_very_large_diff_is_still_right():
    old = [f"{n}\n" for n in range(30_000)]
    new = [line if n % 1000 else "x\n" for n, line in enumerate(old)] + ["end\n"]
    assert len(changed_spans(old, new)) == 31


def test_a_blank_line_inside_a_hunk_is_not_counted_as_changed(tmp_path):
    sides = [Content(text.encode(), text=text) for text in ("a\n\nb\n", "A\n\nB\n")]
    diff = FileReview(FileChange(tmp_path / "f", *sides)).diff(tmp_path)
    assert (len(diff.hunks), diff.added, diff.removed) == (1, 2, 2)
