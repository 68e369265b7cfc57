"""Builds the environment variables of a command."""

import os
import sys
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

_CREOR_ENVIRONMENT = Path(sys.prefix).resolve()
_SCRIPTS_FOLDER = "Scripts" if os.name == "nt" else "bin"
# These keep programs from waiting for a person, and keep their output plain and immediate.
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
    """Return the nearest virtual environment, from `workdir` up to the workspace's root."""
    folders = [folder for folder in (workdir, *workdir.parents) if folder.is_relative_to(root)]
    if not folders:  # The working directory is outside the workspace.
        folders = [root]
    for folder in folders:
        for name in (".venv", "venv", "env"):
            if (folder / name / "pyvenv.cfg").is_file():
                return folder / name
    return None


def command_environment(root: Path, workdir: Path, secret_names: Collection[str]) -> dict[str, str]:
    """Return Creor's environment without `secret_names`, such as the providers' keys.

    The project's virtual environment is activated in place of the one that Creor runs in.
    """
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in secret_names and not name.startswith(_EDITOR_ONLY)
    }
    search_path = variables.get("PATH", os.defpath).split(os.pathsep)

    creor_environment = _CREOR_ENVIRONMENT
    is_virtual_environment = sys.prefix != sys.base_prefix
    if is_virtual_environment and not creor_environment.is_relative_to(root):
        creor_scripts = creor_environment / _SCRIPTS_FOLDER
        search_path = [entry for entry in search_path if not _leads_to(entry, creor_scripts)]
        if _leads_to(variables.get("VIRTUAL_ENV", ""), creor_environment):
            variables.pop("VIRTUAL_ENV", None)

    if project_environment := find_virtual_environment(root, workdir):
        search_path.insert(0, str(project_environment / _SCRIPTS_FOLDER))
        variables["VIRTUAL_ENV"] = str(project_environment)
    return variables | _UNATTENDED | {"PATH": os.pathsep.join(search_path), "PWD": str(workdir)}


@lru_cache(maxsize=256)
def _leads_to(text: str, folder: Path) -> bool:
    """A relative path is not resolved, since Creor's current folder may have been deleted."""
    return os.path.isabs(text) and Path(text).resolve() == folder
