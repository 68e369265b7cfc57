"""Finds where the hunks of a patch belong in a text, and applies them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from creor.protocol.base import CreorError
from creor.tools.files.indentation import indent_of, match_file_style
from creor.tools.files.matching import (
    ambiguous_error,
    find_line_runs,
    normalize_whitespace,
    not_found_error,
)
from creor.tools.files.patch_parsing import PatchHunk
from creor.workspace.files.lines import end_like, ending_near, split_lines, without_ending


class _LineReplacement(NamedTuple):
    start: int
    end: int
    new_lines: list[str]


def apply_hunks(text: str, hunks: list[PatchHunk]) -> str:
    # A patch that spells out a CR knows the file's line endings, so its own are used as they are.
    # With any other patch, new lines get the endings of their neighbours in the file.
    has_exact_endings = any(line.endswith("\r\n") for hunk in hunks for line in hunk.lines)
    lines = split_lines(text)
    final_newline = not text or text.endswith("\n")
    if not final_newline:
        # The last line gets an ending for now, so that it is handled like the others.
        if text.endswith("\r"):
            has_exact_endings = True
        lines[-1] += "\n" if has_exact_endings else ending_near(lines, len(lines))

    replacements: list[_LineReplacement] = []
    previous_end = 0
    for number, hunk in enumerate(hunks, 1):
        try:
            start = _locate(lines, hunk, previous_end)
        except CreorError as error:
            raise CreorError(f"hunk {number}: {error}") from error
        previous_end = start + len(_old_lines(hunk))
        replacements += _replacements_of(hunk, lines, start, has_exact_endings=has_exact_endings)
        if hunk.final_newline is not None and previous_end == len(lines):
            final_newline = hunk.final_newline

    patched = _replace_lines(lines, replacements)
    if final_newline:
        return patched
    return patched.removesuffix("\n") if has_exact_endings else without_ending(patched)


def _old_lines(hunk: PatchHunk) -> list[str]:
    """Return the lines that the hunk expects in the file: its context and its removed lines."""
    return [line[1:] for line in hunk.lines if line[0] != "+"]


def _are_same_lines(first: list[str], second: list[str]) -> bool:
    """Compare lines, whatever their endings."""
    return [without_ending(line) for line in first] == [without_ending(line) for line in second]


def _replace_lines(lines: list[str], replacements: list[_LineReplacement]) -> str:
    result: list[str] = []
    position = 0
    for start, end, new_lines in sorted(replacements, key=lambda item: (item.start, item.end)):
        if start < position:
            raise CreorError(f"two hunks change line {start + 1}. Merge them into one.")
        result += lines[position:start] + new_lines
        position = end
    return "".join(result + lines[position:])


def _locate(lines: list[str], hunk: PatchHunk, previous_end: int) -> int:
    """Return the index of the line at which the hunk starts, or raise if that is not certain."""
    old_lines = _old_lines(hunk)
    anchor_index = _follow_anchors(lines, hunk.anchors, previous_end)
    if not old_lines:
        if anchor_index is not None:
            return anchor_index + 1
        if hunk.start is not None:
            return min(hunk.start, len(lines))
        return len(lines)
    if hunk.start is not None:
        lines_at_header = lines[hunk.start : hunk.start + len(old_lines)]
        if _are_same_lines(lines_at_header, old_lines):
            return hunk.start

    exact_starts = find_line_runs(lines, old_lines, without_ending)
    starts = exact_starts or find_line_runs(lines, old_lines, normalize_whitespace)
    if anchor_index is not None:
        starts = [start for start in starts if start >= anchor_index]
    if not starts:
        raise not_found_error(lines, old_lines)
    if anchor_index is not None:
        if _is_outside_block(lines, anchor_index, starts[0]):
            block = without_ending(lines[anchor_index]).strip()
            raise CreorError(
                f"Its lines are not in `{block}`, but at line {starts[0] + 1}. "
                "Correct its `@@` line or its context."
            )
        if exact_starts:
            return starts[0]
    last_possible_start = len(lines) - len(old_lines)
    if hunk.at_end and last_possible_start in starts:
        return last_possible_start
    return _only_candidate(starts, preferred_from=previous_end)


def _only_candidate(starts: list[int], *, preferred_from: int) -> int:
    """Choose the one match after the previous hunk or, if none is there, the one match at all."""
    candidates = [start for start in starts if start >= preferred_from] or starts
    if len(candidates) > 1:
        raise ambiguous_error(candidates)
    return candidates[0]


def _is_outside_block(lines: list[str], anchor_index: int, index: int) -> bool:
    """Return whether the anchor opens a block, and another block has begun before `index`."""
    anchor = lines[anchor_index]
    depth = len(indent_of(anchor))
    block_openers = [
        line
        for line in lines[anchor_index:index]
        if line.rstrip().endswith((":", "{")) and len(indent_of(line)) <= depth
    ]
    if not block_openers or block_openers[0] != anchor:
        return False
    # The lines `) -> int:`, `} else {` and a lone `{` continue the anchor's own block.
    return any(line.lstrip()[0] not in ")}{" for line in block_openers[1:])


def _follow_anchors(lines: list[str], anchors: list[str], search_from: int) -> int | None:
    """Find each anchor after the one before it, and return the index of the last."""
    index = None
    for anchor in anchors:
        index = _find_anchor(lines, anchor, search_from)
        search_from = index + 1
    return index


def _find_anchor(lines: list[str], anchor: str, search_from: int) -> int:
    """Find a line that equals the anchor or, as with `@@ def parse`, one that starts with it."""
    wanted = normalize_whitespace(anchor)
    normalized = [normalize_whitespace(line) for line in lines]
    indexes = [index for index, line in enumerate(normalized) if line == wanted]
    if not indexes:
        indexes = [index for index, line in enumerate(normalized) if line.startswith(wanted)]
    if not indexes:
        raise not_found_error(lines, [anchor])
    if search_from == 0 and len(indexes) > 1:
        raise ambiguous_error(indexes)
    later_indexes = [index for index in indexes if index >= search_from]
    return later_indexes[0] if later_indexes else indexes[0]


def _replacements_of(
    hunk: PatchHunk, lines: list[str], start: int, *, has_exact_endings: bool
) -> Iterator[_LineReplacement]:
    """Yield a replacement for each run of changed lines. Context lines are never rewritten."""
    old_lines = _old_lines(hunk)
    found_lines = lines[start : start + len(old_lines)]
    differs_in_whitespace = not _are_same_lines(old_lines, found_lines)
    position = start
    for is_context, group in groupby(hunk.lines, lambda line: line[0] == " "):
        run = list(group)
        if is_context:
            position += len(run)
            continue
        added = [line[1:] for line in run if line[0] == "+"]
        end = position + len(run) - len(added)
        if differs_in_whitespace:
            added = match_file_style(added, old_lines, found_lines)
        if not has_exact_endings:
            nearby_ending = ending_near(lines, max(position - 1, 0))
            added = end_like(added, lines[position:end], nearby_ending)
        yield _LineReplacement(position, end, added)
        position = end
