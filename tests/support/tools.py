"""Runs an editing tool's proposal in this process, on real files."""

import tempfile
from pathlib import Path

from creor.tools.base import Context
from creor.tools.catalog import TOOLS
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace
from creor.workspace.index.seen_files import SeenFiles
from creor.workspace.landing import writing


def apply_tool(root, name, **arguments):
    workspace, tool = Workspace(root), TOOLS[name]
    seen = SeenFiles(workspace)
    if name == "write":
        path = workspace.resolve(arguments["file_path"])
        seen.saw(path, workspace.read(path))
    draft = PendingEdits(workspace)
    tool.propose(
        tool.params.model_validate(arguments),
        draft,
        Context(workspace, seen, lambda *_: True, None, None, None, None),
    )
    writing.write(writing.new_folders(draft.changes()) + draft.changes())


def changed(before, name, **arguments):
    """The bytes of the file `f` after one call."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        (root / "f").write_bytes(before)
        apply_tool(root, name, **arguments, **({} if name == "apply_patch" else {"file_path": "f"}))
        return (root / "f").read_bytes()
