"""Describes what one command may touch, whichever sandbox enforces it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from creor.sandbox.spawning import Launch

PathAccess = Literal["writable", "read-only", "hidden"]
# A private copy is mounted on this empty folder beside its file, and a link to it covers the file.
# With a link that is relative, a copy of the whole folder does not lead back to the original.
PRIVATE_COPIES_FOLDER = "creor-sandbox"


@dataclass(frozen=True)
class Confinement:
    """The paths and the network access of one command.

    An entry of `paths` also applies to everything below it, and the deepest entry wins. A path
    that no entry covers is read-only.
    """

    paths: dict[Path, PathAccess]
    network: bool = False
    # The command sees each of these read-only files as a link to a copy that it may replace. Where
    # the system cannot do that, the file stays read-only.
    private_copies: dict[Path, Path] = field(default_factory=dict)

    def reach(self, path: Path) -> PathAccess | None:
        """Return what the deepest entry that covers a path says, or None if no entry does."""
        for candidate in (path, *path.parents):
            if candidate in self.paths:
                return self.paths[candidate]
        return None

    def pinned(self) -> list[Path]:
        """Return the writable folders that must not be renamed.

        Renaming one would move a hidden or read-only path away from the entry that guards it.
        """
        guarded = (path for path, reach in self.paths.items() if reach != "writable")
        parents = {folder for path in guarded for folder in path.parents}
        without_own_entry = parents - self.paths.keys()
        return sorted(folder for folder in without_own_entry if self.reach(folder) == "writable")


class Sandbox(Protocol):
    """One session's sandbox. Its methods block, so call them from a worker thread."""

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        """Return a launch that runs the same command inside the sandbox."""

    def close(self) -> None:
        """Release whatever the sandbox holds."""
