"""Text, diffs and tool kinds, in the protocol's shapes."""

from pathlib import Path

from acp import schema

from creor.protocol.changes import FileChange, FileDiff
from creor.protocol.tool_traits import traits_of
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import diff_of

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)


def kind_of(tool: str) -> schema.ToolKind:
    return traits_of(tool).activity


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def prose(text: str) -> Content:
    return schema.ContentToolCallContent(type="content", content=text_block(text))


def verbatim(text: str) -> Content:
    return prose(fenced(text))


def proposed(change: FileChange, root: Path) -> list[Content]:
    """With the whole of both texts, so that nothing is approved unseen."""
    before, after = change.before, change.after
    content = _remarks(diff_of(change, root))
    if all(side.text is not None for side in (before, after) if side):
        old, new = before.text if before else None, after.text if after else None
        content.append(_diff(change.path, old, new or ""))
    return content


def landed(diff: FileDiff, root: Path) -> list[Content]:
    """One diff a hunk: the log keeps no more of a file."""
    content = _remarks(diff)
    for hunk in (each for each in diff.hunks if each.removed or each.added):
        old, new = (
            "".join(f"{line}\n" for line in (*hunk.above, *lines, *hunk.below))
            for lines in (hunk.removed, hunk.added)
        )
        content.append(_diff(root / diff.path, None if diff.kind == "create" else old, new))
    if cut := sum(hunk.lines_cut for hunk in diff.hunks):
        content.append(prose(f"{cut:,} more changed lines are not shown."))
    return content


def _diff(path: Path, old: str | None, new: str) -> Content:
    return schema.FileEditToolCallContent(type="diff", path=str(path), old_text=old, new_text=new)


def _remarks(diff: FileDiff) -> list[Content]:
    """What two texts cannot say."""
    said = {"delete": "deleted", "move": f"moved from {diff.moved_from}"}.get(diff.kind)
    text = "; ".join(filter(None, (said, diff.note)))
    return [verbatim(f"{diff.path}: {text}")] if text else []
