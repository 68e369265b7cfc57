from dataclasses import replace
from pathlib import Path

from creor.protocol.base import CreorError
from creor.protocol.changes import Content
from creor.protocol.decoding import decode
from creor.protocol.effects import ChangePath, Effect, ReadPath
from creor.tools.base import Context, EditingTool, Params
from creor.tools.files.patch_parsing import FilePatch, parse_patch
from creor.tools.files.patch_placing import apply_hunks
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace


class ApplyPatchParams(Params):
    patch: str
    dry_run: bool = False


def _paths(patch: FilePatch, workspace: Workspace) -> tuple[Path | None, Path | None]:
    """An edit goes through a link; a deletion or a move takes the link itself."""
    follow = patch.old_name == patch.new_name
    old, new = (
        workspace.resolve(name, follow=follow) if name else None
        for name in (patch.old_name, patch.new_name)
    )
    return old, new


class ApplyPatch(EditingTool[ApplyPatchParams]):
    name = "apply_patch"
    title = "Patch"
    description = (
        "Apply a unified or git diff, or a `*** Begin Patch` block, whole or not at all. "
        "It can create, delete and move files. dry_run only shows the result."
    )
    limits = "A file of 16 MiB."
    params = ApplyPatchParams

    def effects(self, params: ApplyPatchParams, workspace: Workspace) -> list[Effect]:
        effects: list[Effect] = []
        for patch in parse_patch(params.patch):
            old, new = _paths(patch, workspace)
            effects += [ReadPath(old)] if old else []
            effects += [ChangePath(path) for path in (old, new) if path and not params.dry_run]
            effects += [ReadPath(new)] if new and params.dry_run else []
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


def _apply(patch: FilePatch, pending_edits: PendingEdits) -> None:
    old, new = _paths(patch, pending_edits.workspace)
    hunks = [hunk for hunk in patch.hunks if hunk.lines]
    if old and not new:
        if hunks and apply_hunks(_with_bom(pending_edits, old, patch), hunks).strip():
            raise CreorError("the file holds more than the lines that the patch deletes.")
        pending_edits.delete(old)
        return
    assert new
    if not old:
        if pending_edits.get(new):
            raise CreorError("the file exists. Update it instead of adding it.")
        pending_edits.write(new, apply_hunks("", hunks))
    elif old != new:
        pending_edits.move(old, new)
    if old and hunks:
        text = apply_hunks(_with_bom(pending_edits, new, patch), hunks)
        if (
            _spells_bom(patch)
            and (content := pending_edits.get(new))
            and content.encoding == "utf-8"
        ):
            pending_edits.put(new, decode(text.encode(), content.mode))
        else:
            pending_edits.write(new, text)
    if patch.executable is not None and (content := pending_edits.get(new)):
        pending_edits.put(new, _with_permission(content, patch.executable))


def _spells_bom(patch: FilePatch) -> bool:
    """git shows a BOM as part of the first line."""
    return any(line[1:2] == "\ufeff" for hunk in patch.hunks[:1] for line in hunk.lines)


def _with_bom(pending_edits: PendingEdits, path: Path, patch: FilePatch) -> str:
    text, content = pending_edits.text(path), pending_edits.get(path)
    has_bom = content and content.bom and content.encoding == "utf-8"
    return "\ufeff" + text if has_bom and _spells_bom(patch) else text


def _with_permission(content: Content, executable: bool) -> Content:
    if content.mode is None:
        return replace(content, mode=0o755 if executable else None)
    plain = content.mode & ~0o111
    return replace(content, mode=plain | (plain & 0o444) >> 2 if executable else plain)
