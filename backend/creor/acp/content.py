"""Converts text, diffs and tool kinds into ACP's content types."""

from pathlib import Path

from acp import schema

from creor.protocol.changes import FileChange, FileDiff, Hunk
from creor.protocol.tool_traits import traits_of
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import diff_of

ToolContent = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)


def kind_of(tool: str) -> schema.ToolKind:
    return traits_of(tool).activity


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def markdown(text: str) -> ToolContent:
    return schema.ContentToolCallContent(type="content", content=text_block(text))


def code_block(text: str) -> ToolContent:
    return markdown(fenced(text))


def proposed_diff(change: FileChange, root: Path) -> list[ToolContent]:
    """Show the whole of the old and the new text, so that nothing is approved unseen."""
    parts = _remarks(diff_of(change, root))
    is_text = all(side.text is not None for side in (change.before, change.after) if side)
    if is_text:
        old = change.before.text if change.before else None
        new = change.after.text if change.after else None
        parts.append(_diff(change.path, old, new or ""))
    return parts


def landed_diffs(diff: FileDiff, root: Path) -> list[ToolContent]:
    """Show one diff for each hunk, since the log keeps no more of a file than its hunks."""
    parts = _remarks(diff)
    for hunk in diff.hunks:
        if hunk.removed or hunk.added:
            old = None if diff.kind == "create" else _with_context(hunk, hunk.removed)
            parts.append(_diff(root / diff.path, old, _with_context(hunk, hunk.added)))
    lines_cut = sum(hunk.lines_cut for hunk in diff.hunks)
    if lines_cut:
        parts.append(markdown(f"{lines_cut:,} more changed lines are not shown."))
    return parts


def _with_context(hunk: Hunk, lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in (*hunk.above, *lines, *hunk.below))


def _diff(path: Path, old: str | None, new: str) -> ToolContent:
    return schema.FileEditToolCallContent(type="diff", path=str(path), old_text=old, new_text=new)


def _remarks(diff: FileDiff) -> list[ToolContent]:
    """Say what an old and a new text cannot show, such as a deletion or a move."""
    remarks = []
    if diff.kind == "delete":
        remarks.append("deleted")
    elif diff.kind == "move":
        remarks.append(f"moved from {diff.moved_from}")
    if diff.note:
        remarks.append(diff.note)
    if not remarks:
        return []
    return [code_block(f"{diff.path}: {'; '.join(remarks)}")]
