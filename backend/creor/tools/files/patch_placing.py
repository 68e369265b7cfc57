"""Puts a patch's hunks into a text."""

from collections.abc import Iterator
from itertools import groupby

from creor.protocol.base import CreorError
from creor.tools.files.matching import adapt, ambiguous, find_runs, indent_of, not_found, squeeze
from creor.tools.files.patch_parsing import PatchHunk
from creor.workspace.files.lines import bare, end_like, ending_near, split_lines


def apply_hunks(text: str, hunks: list[PatchHunk]) -> str:
    # A patch that spells out a CR knows the line ends. In any other, new lines follow the file's.
    literal = any(line.endswith("\r\n") for hunk in hunks for line in hunk.lines)
    lines = split_lines(text)
    final_newline = not text or text.endswith("\n")
    if not final_newline:
        literal |= text.endswith("\r")
        lines[-1] += "\n" if literal else ending_near(lines, len(lines))
    edits: list[tuple[int, int, list[str]]] = []
    position = 0
    for number, hunk in enumerate(hunks, 1):
        old = [line[1:] for line in hunk.lines if line[0] != "+"]
        try:
            start = _locate(lines, old, hunk, position)
        except CreorError as error:
            raise CreorError(f"hunk {number}: {error}") from error
        position = start + len(old)
        edits += _edits(lines, start, old, hunk, literal)
        if hunk.final_newline is not None and position == len(lines):
            final_newline = hunk.final_newline
    result, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        if start < position:
            raise CreorError(f"two hunks change line {start + 1}.")
        result += lines[position:start] + new
        position = end
    patched = "".join(result + lines[position:])
    return patched if final_newline else patched.removesuffix("\n") if literal else bare(patched)


def _locate(lines: list[str], old: list[str], hunk: PatchHunk, previous_end: int) -> int:
    after = None
    for anchor in hunk.anchors:
        after = _find_anchor(lines, anchor, previous_end if after is None else after + 1)
    if not old:
        if after is not None:
            return after + 1
        return len(lines) if hunk.start is None else min(hunk.start, len(lines))
    if hunk.start is not None:
        at_header = lines[hunk.start : hunk.start + len(old)]
        if [*map(bare, at_header)] == [*map(bare, old)]:
            return hunk.start
    exact = find_runs(lines, old, bare)
    places = [n for n in exact or find_runs(lines, old, squeeze) if n >= (after or 0)]
    if not places:
        raise not_found(lines, old)
    if after is not None and _leaves_block(lines, after, places[0]):
        where = bare(lines[after]).strip()
        raise CreorError(f"Its lines are not in `{where}`, but at line {places[0] + 1}.")
    if after is not None and exact:
        return places[0]
    if hunk.at_end and len(lines) - len(old) in places:
        return len(lines) - len(old)
    places = [n for n in places if n >= previous_end] or places
    if len(places) > 1:
        raise ambiguous(places, "")
    return places[0]


def _leaves_block(lines: list[str], anchor: int, place: int) -> bool:
    """Whether the anchor opens a block, and a later one has opened before `place`."""
    depth = len(indent_of(lines[anchor]))
    opens = (line for line in lines[anchor:place] if line.rstrip().endswith((":", "{")))
    beside = [line for line in opens if len(indent_of(line)) <= depth]
    # `) -> int:`, `} else {` and a lone `{` go on with the anchor's own block.
    others = [line for line in beside[1:] if line.lstrip()[0] not in ")}{"]
    return bool(others) and beside[0] == lines[anchor]


def _find_anchor(lines: list[str], anchor: str, start: int) -> int:
    """A whole line, or else the start of one, as in `@@ def parse`."""
    wanted, forms = squeeze(anchor), [*map(squeeze, lines)]
    places = [n for n, form in enumerate(forms) if form == wanted]
    places = places or [n for n, form in enumerate(forms) if form.startswith(wanted)]
    if not places:
        raise not_found(lines, [anchor])
    later = [n for n in places if n >= start] or places
    if len(later) > 1 and not start:
        raise ambiguous(later, "")
    return later[0]


def _edits(
    lines: list[str], start: int, old: list[str], hunk: PatchHunk, literal: bool
) -> Iterator[tuple[int, int, list[str]]]:
    """Context lines are never rewritten."""
    found, position = lines[start : start + len(old)], start
    loose = [*map(bare, old)] != [*map(bare, found)]
    for is_context, group in groupby(hunk.lines, lambda line: line[0] == " "):
        run = list(group)
        if is_context:
            position += len(run)
            continue
        added = [line[1:] for line in run if line[0] == "+"]
        end = position + len(run) - len(added)
        if loose:
            added = adapt(added, old, found)
        if not literal:
            added = end_like(added, lines[position:end], ending_near(lines, max(position - 1, 0)))
        yield position, end, added
        position = end
