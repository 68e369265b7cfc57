"""Renames a symbol through its language server, for the `lsp` tool."""

import asyncio
import keyword
import re
from itertools import accumulate
from pathlib import Path

from creor.intel import navigation
from creor.intel.navigation import SourcePosition
from creor.intel.problems import line_at
from creor.intel.rpc import ServerUnavailable
from creor.intel.server import Json
from creor.intel.service import Intel
from creor.protocol.base import CreorError
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.lines import split_lines
from creor.workspace.files.positions import Units
from creor.workspace.files.tree import TOOL_FOLDERS

_INSIDE_A_WORD = re.compile(r"(?<=\w)\w")


async def rename_symbol(
    intel: Intel, spot: SourcePosition, *, new_name: str, pending_edits: PendingEdits
) -> None:
    """Ask the server for the edits of a rename, check them, and make them in `pending_edits`."""
    if not _is_valid_name(new_name, spot.path):
        raise CreorError(f"`{new_name}` cannot be a name. Choose a valid identifier.")
    try:
        edits_by_path, units = await navigation.rename(intel, spot, new_name, pending_edits.texts())
    except ServerUnavailable as error:
        raise CreorError(f"Nothing was renamed: {error}.") from error
    if not any(edits_by_path.values()):
        raise CreorError("There is nothing to rename there, or the server cannot rename it.")
    for path in edits_by_path:
        if not _is_project_code(path, pending_edits.workspace.root):
            raise CreorError("That rename would change a file outside the project's own code.")
        if path != spot.path and not intel.may_read(path):
            raise CreorError("That rename would change a file that the rules do not allow reading.")

    def write_edits() -> None:
        for path, edits in edits_by_path.items():
            text = _apply_edits(pending_edits.text(path), edits, units=units, new_name=new_name)
            pending_edits.write(path, text)

    await asyncio.to_thread(write_edits)


def _is_valid_name(name: str, path: Path) -> bool:
    if path.suffix.startswith(".py"):
        return name.isidentifier() and not keyword.iskeyword(name)
    return len(name.split()) <= 1


def _is_project_code(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and TOOL_FOLDERS.isdisjoint(path.relative_to(root).parts)


def _apply_edits(text: str, edits: list[Json], *, units: Units, new_name: str) -> str:
    """Apply a server's `TextEdit`s, whose columns are counted in `units`."""
    lines = [*split_lines(text), ""]
    line_starts = [0, *accumulate(map(len, lines))]

    def offset_of(position: Json) -> int:
        line = min(position["line"], len(lines) - 1)
        return line_starts[line] + units.characters(line_at(lines, line), position["character"])

    spans = [
        (offset_of(edit["range"]["start"]), offset_of(edit["range"]["end"]), edit["newText"])
        for edit in edits
    ]
    pieces = []
    previous_end = 0
    for start, end, new_text in sorted(spans, key=lambda span: span[:2]):
        if not previous_end <= start <= end:
            raise CreorError("The server's edits overlap, so nothing was renamed.")
        # A whole name that goes into the middle of a word was meant for an older text.
        splits_a_word = _INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end)
        if splits_a_word and new_text == new_name:
            raise CreorError("The file changed while the server answered. Ask again.")
        pieces += [text[previous_end:start], new_text]
        previous_end = end
    return "".join(pieces) + text[previous_end:]
