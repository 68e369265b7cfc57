"""The `apply_patch` tool, which applies a diff to one or more files."""

from dataclasses import replace
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.protocol.decoding import decode
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import Context, EditingTool, Params
from creor.tools.files.patch_hunks import apply_hunks
from creor.tools.files.patch_parsing import FilePatch, parse_patch
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace

_BOM = "\ufeff"


class ApplyPatchParams(Params):
    patch: str
    dry_run: bool = False


class ApplyPatch(EditingTool[ApplyPatchParams]):
    name = "apply_patch"
    title = "Patch"
    description = (
        "Apply a unified or git diff, or a `*** Begin Patch` block, whole or not at all. "
        "It can create, delete and move files. dry_run only shows the result."
    )
    limits = "A file may have up to 16 MiB."
    params = ApplyPatchParams

    def effects(self, params: ApplyPatchParams, workspace: Workspace) -> list[Effect]:
        effects: list[Effect] = []
        for patch in parse_patch(params.patch):
            old_path, new_path = _resolve_paths(patch, workspace)
            if old_path:
                effects.append(ReadPath(old_path))
            if not params.dry_run:
                effects += [ChangePath(path) for path in (old_path, new_path) if path]
            elif new_path:
                effects.append(ReadPath(new_path))
        return effects

    def is_dry_run(self, params: ApplyPatchParams) -> bool:
        return params.dry_run

    def propose(
        self, params: ApplyPatchParams, pending_edits: PendingEdits, context: Context
    ) -> None:
        for patch in parse_patch(params.patch):
            try:
                _apply(patch, pending_edits)
            except CreorError as error:
                name = patch.old_name or patch.new_name
                raise CreorError(f"The patch was not applied. In {name}: {error}") from error
        if not pending_edits.changes():
            raise CreorError("The patch changes nothing.")


def _resolve_paths(patch: FilePatch, workspace: Workspace) -> tuple[Path | None, Path | None]:
    """Resolve the old and the new name. An edit follows a link; a deletion or a move does not."""
    follow = patch.old_name == patch.new_name
    old_path = workspace.resolve(patch.old_name, follow=follow) if patch.old_name else None
    new_path = workspace.resolve(patch.new_name, follow=follow) if patch.new_name else None
    return old_path, new_path


def _apply(patch: FilePatch, pending_edits: PendingEdits) -> None:
    old_path, new_path = _resolve_paths(patch, pending_edits.workspace)
    if old_path and not new_path:
        _delete(old_path, patch, pending_edits)
        return
    if not new_path:
        raise CreorError("the file's name is empty. Give its path in the header.")
    if old_path:
        if old_path != new_path:
            pending_edits.move(old_path, new_path)
        _update(new_path, patch, pending_edits)
    else:
        _create(new_path, patch, pending_edits)
    if patch.executable is not None:
        content = pending_edits.get(new_path)
        if content:
            pending_edits.put(new_path, _with_executable_bits(content, patch.executable))


def _create(path: Path, patch: FilePatch, pending_edits: PendingEdits) -> None:
    if pending_edits.get(path):
        raise CreorError("the file exists. Update it instead of adding it.")
    pending_edits.write(path, _patched("", patch))


def _delete(path: Path, patch: FilePatch, pending_edits: PendingEdits) -> None:
    if _has_lines(patch):
        remaining = _patched(_text_to_patch(path, patch, pending_edits), patch)
        if remaining.strip():
            raise CreorError(
                "the file holds more than the lines that the patch deletes. Read it again."
            )
    pending_edits.delete(path)


def _update(path: Path, patch: FilePatch, pending_edits: PendingEdits) -> None:
    if not _has_lines(patch):
        return
    text = _patched(_text_to_patch(path, patch, pending_edits), patch)
    if _includes_bom(patch):
        content = pending_edits.get(path)
        if content and content.encoding == "utf-8":
            # The patch decides whether the BOM stays, whereas `write` would keep the file's.
            pending_edits.put(path, decode(text.encode(), content.mode))
            return
    pending_edits.write(path, text)


def _has_lines(patch: FilePatch) -> bool:
    return any(hunk.lines for hunk in patch.hunks)


def _patched(text: str, patch: FilePatch) -> str:
    return apply_hunks(text, [hunk for hunk in patch.hunks if hunk.lines])


def _includes_bom(patch: FilePatch) -> bool:
    """Return whether the patch shows a byte order mark. git shows one as part of line 1."""
    if not patch.hunks:
        return False
    return any(line[1:2] == _BOM for line in patch.hunks[0].lines)


def _text_to_patch(path: Path, patch: FilePatch, pending_edits: PendingEdits) -> str:
    """Return the file's text, with its byte order mark if the patch shows one."""
    text = pending_edits.text(path)
    content = pending_edits.get(path)
    has_utf8_bom = content and content.bom and content.encoding == "utf-8"
    if has_utf8_bom and _includes_bom(patch):
        return _BOM + text
    return text


def _with_executable_bits(content: Content, executable: bool) -> Content:
    if content.mode is None:
        return replace(content, mode=0o755 if executable else None)
    mode = content.mode & ~0o111
    if executable:
        mode |= (mode & 0o444) >> 2  # Whoever may read the file may also execute it.
    return replace(content, mode=mode)
