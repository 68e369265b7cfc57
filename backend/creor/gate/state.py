"""All that a verdict depends on, and the locks that come before any rule."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from creor.config.consent import Grant
from creor.config.layers import Config
from creor.config.places import Places
from creor.protocol.settings import SandboxMode, Settings
from creor.protocol.tool_traits import traits_of


@dataclass(frozen=True)
class GateState:
    places: Places
    config: Config
    settings: Settings
    grants: tuple[Grant, ...] = ()
    sandbox_works: bool = True

    @property
    def root(self) -> Path:
        return self.places.root

    @property
    def sandbox_mode(self) -> SandboxMode:
        return self.settings.sandbox_in_force(self.config.sandbox_mode)

    @property
    def is_sandboxed(self) -> bool:
        return self.sandbox_works and self.sandbox_mode != "danger-full-access"

    @property
    def has_network(self) -> bool:
        """Whether each command has it, unasked."""
        network = self.config.network
        return network == "allow" or (network is None and self.settings.policy == "high")

    @property
    def may_unconfine(self) -> bool:
        """Whether a card may let one command out of the sandbox."""
        return self.sandbox_mode != "read-only" and self.config.network != "deny"

    def at_origin(self) -> Self:
        """As it is outside a worktree."""
        places = Places(self.places.origin or self.root, self.places.home)
        return replace(self, places=places, config=replace(self.config, moved_to=None))

    def is_scratch(self, path: Path) -> bool:
        """In the sandbox, /tmp is a folder of the session's own."""
        return self.is_sandboxed and path.is_relative_to("/tmp") and not self.is_inside(path)

    def is_inside(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def is_ordinary(self, path: Path) -> bool:
        return self.is_inside(path) and not self.places.is_protected(path.as_posix())

    def lock_on(self, tool: str) -> str | None:
        """Why the tool is withheld, if it is."""
        access = traits_of(tool).access
        if access.changes_something:
            if self.settings.mode != "agent":
                return f"{self.settings.mode.capitalize()} mode changes nothing."
            if self.settings.policy == "read-only":
                return "The policy is read-only."
        if access.changes_files and self.sandbox_mode == "read-only":
            return "The sandbox is read-only."
        return None
