"""Where Creor keeps the user's settings and its own state."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Home:
    config: Path
    state: Path

    def place_of(self, kind: str, root: Path) -> Path:
        """Return where one kind of state of one workspace belongs, without making the folder."""
        return self.state / kind / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]

    def folder_for(self, kind: str, root: Path) -> Path:
        """Return a private folder for one kind of state of one workspace."""
        folder = self.place_of(kind, root)
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder


def find_home() -> Home:
    if chosen := os.environ.get("CREOR_HOME"):
        folder = Path(chosen).expanduser().resolve()
        return Home(folder, folder)
    return Home(
        platformdirs.user_config_path("creor", appauthor=False).resolve(),
        platformdirs.user_state_path("creor", appauthor=False).resolve(),
    )
