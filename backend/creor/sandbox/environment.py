"""The environment of a command: the project's own, without Creor's and without provider keys."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
# The editor sets these for its extension host. They turn Electron programs into plain Node.
_EDITOR_ONLY = ("ELECTRON_RUN_AS_NODE", "VSCODE_")


def find_virtual_environment(root: Path, workdir: Path) -> Path | None:
    """The nearest one, from `workdir` up to the workspace's root."""
    inner = [folder for folder in (workdir, *workdir.parents) if folder.is_relative_to(root)]
    candidates = (folder / name for folder in inner or [root] for name in (".venv", "venv", "env"))
    return next((path for path in candidates if (path / "pyvenv.cfg").is_file()), None)


def command_environment(root: Path, workdir: Path, secret_names: Collection[str]) -> dict[str, str]:
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in secret_names and not name.startswith(_EDITOR_ONLY)
    }
    search_path = variables.get("PATH", os.defpath).split(os.pathsep)
    own = Path(sys.prefix).resolve()
    if sys.prefix != sys.base_prefix and not own.is_relative_to(root):
        search_path = [entry for entry in search_path if Path(entry).resolve() != own / _SCRIPTS]
        if Path(variables.get("VIRTUAL_ENV", "")).resolve() == own:
            variables.pop("VIRTUAL_ENV", None)
    if project := find_virtual_environment(root, workdir):
        search_path.insert(0, str(project / _SCRIPTS))
        variables["VIRTUAL_ENV"] = str(project)
    return variables | _UNATTENDED | {"PATH": os.pathsep.join(search_path), "PWD": str(workdir)}
