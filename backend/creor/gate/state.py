"""Everything that a verdict depends on, and the locks that come before any rule."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from creor.config.consent import Grant
from creor.config.layers import Config
from creor.config.places import SpecialPaths
from creor.protocol.settings import Policy, SandboxMode, Settings
from creor.protocol.tool_traits import Access, traits_of
from creor.util.links import real_path

# With this grant, a command that stays inside the sandbox needs no approval.
SANDBOXED_COMMANDS = Grant(tool="sandbox", pattern="all sandboxed commands")


@dataclass(frozen=True)
class GateState:
    """A snapshot of the rules, the session's settings and the remembered grants."""

    places: SpecialPaths
    config: Config
    settings: Settings
    grants: tuple[Grant, ...] = ()
    sandbox_works: bool = True
    in_draft: bool = False  # What changes in the workspace reaches the user only through a review.
    draft_sets_policy: bool = True  # This is false if the user has named a policy for the draft.

    @property
    def root(self) -> Path:
        return self.places.root

    @property
    def policy(self) -> Policy:
        """Return the session's policy. In a draft, edits and sandboxed commands do not ask."""
        if self.works_unasked and self.settings.policy in ("smart", "accept-edits"):
            return "full-access"
        return self.settings.policy

    @property
    def works_unasked(self) -> bool:
        """Return whether a draft's one review stands in for the approval of each step."""
        return self.in_draft and self.draft_sets_policy

    @property
    def sandbox_mode(self) -> SandboxMode:
        return self.settings.sandbox_in_force(self.config.sandbox_mode)

    @property
    def is_sandboxed(self) -> bool:
        return self.sandbox_works and self.sandbox_mode != "danger-full-access"

    @property
    def has_network(self) -> bool:
        """Return whether every command may use the network without asking."""
        network = self.config.network
        if network is None:
            return self.settings.policy == "high"
        return network == "allow"

    @property
    def may_leave_sandbox(self) -> bool:
        """Return whether the user may approve running one command outside the sandbox."""
        return self.sandbox_mode != "read-only" and self.config.network != "deny"

    @property
    def writable_roots(self) -> list[Path]:
        """Return the folders outside the workspace that creor.json lets commands write in."""
        roots = []
        for text in self.config.writable_roots:
            expanded = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text)
            roots.append(real_path(self.config.anchor / os.path.expanduser(expanded)))
        return roots

    @property
    def why_commands_may_only_read(self) -> str | None:
        if self.settings.mode == "agent":
            return None
        return (
            f"{self.settings.mode.capitalize()} mode does not allow changes, and runs only "
            "commands that are known to read. The user can switch to Agent mode."
        )

    def at_origin(self) -> Self:
        """Return the state that the session would have if it were not in a worktree."""
        places = SpecialPaths(self.places.origin or self.root, self.places.home)
        return replace(self, places=places, config=replace(self.config, moved_to=None))

    def is_scratch(self, path: Path) -> bool:
        """Return whether a path is in the private /tmp that the sandbox gives the session."""
        if not self.is_sandboxed:
            return False
        return path.is_relative_to("/tmp") and not self.is_inside(path)

    def is_inside(self, path: Path) -> bool:
        """Return whether a path is in the workspace."""
        return path.is_relative_to(self.root)

    def is_ordinary(self, path: Path) -> bool:
        """Return whether a path is in the workspace and is not protected."""
        return self.is_inside(path) and not self.places.is_protected(path.as_posix())

    def why_locked(self, tool: str) -> str | None:
        """Return why the session's settings withhold a tool, or None if they do not.

        No mode withholds a shell. It judges each command, by `why_commands_may_only_read`.
        """
        access = traits_of(tool).access
        if access.changes_something:
            if self.settings.mode != "agent" and access is not Access.RUNS_COMMANDS:
                return (
                    f"{self.settings.mode.capitalize()} mode does not allow changes. "
                    "The user can switch to Agent mode."
                )
            if self.settings.policy == "read-only":
                return (
                    "The policy is read-only, so changes are not allowed. "
                    "The user can choose another, with /permissions or --auto."
                )
        if access.changes_files and self.sandbox_mode == "read-only":
            return (
                "The sandbox is read-only, so files cannot be changed. "
                "The user can choose another, with /sandbox or --sandbox."
            )
        return None
