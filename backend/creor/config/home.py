"""Where Creor keeps the user's settings and its own state."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

# These kinds of state describe a workspace's files, so a draft has its own of each.
_KINDS_ABOUT_FILES = ("undo", "index", "skipped")


@dataclass(frozen=True)
class Home:
    """The folders for the user's creor.json and for Creor's state, such as sessions."""

    config: Path
    state: Path
    draft_state: Path | None = None  # This is set in a process that works inside a draft.

    def addon_folders(self, kind: str) -> list[Path]:
        """Return the folders of the user's own "skills", "commands" or "agents". The last wins."""
        shared = [Path.home() / name / kind for name in shared_folder_names(kind)]
        return [*shared, self.config / kind]

    def place_of(self, kind: str, root: Path) -> Path:
        """Return where one kind of state of one workspace belongs, without making the folder."""
        if self.draft_state and kind in _KINDS_ABOUT_FILES:
            return self.draft_state / kind / _id_of(root)
        return self.state / kind / _id_of(root)

    def folder_for(self, kind: str, root: Path) -> Path:
        """Return a private folder for one kind of state of one workspace."""
        folder = self.place_of(kind, root)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder


def _id_of(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def shared_folder_names(kind: str) -> list[str]:
    """Return the folders in which other coding agents keep this kind of add-on."""
    if kind == "skills":
        return [".claude", ".agents"]
    return [".claude"]


def find_home() -> Home:
    """Return the folder that CREOR_HOME names, or else the platform's usual folders."""
    if chosen := os.environ.get("CREOR_HOME"):
        folder = Path(chosen).expanduser().resolve()
        return Home(folder, folder)
    return Home(
        config=platformdirs.user_config_path("creor", appauthor=False).resolve(),
        state=platformdirs.user_state_path("creor", appauthor=False).resolve(),
    )
