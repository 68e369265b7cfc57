"""Turns the rules, and what the user has opened, into the confinement of one command."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from creor.agent.sandboxing.removals import TreeCopy, guards_to_lift
from creor.gate.commands import CommandRuling
from creor.gate.git_commands import removals
from creor.gate.reading_commands import reads_unnamed_files
from creor.gate.targets import anchorings
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.sandbox.confinement import Confinement, PathAccess
from creor.util.git_folders import git_folders, path_named_in
from creor.util.links import real_path
from creor.workspace.index.survey import Guard, SharedSurveys, Survey

MAX_GUARDS = 1_000  # Each guard is a mount, and bubblewrap's time grows with their square.


@dataclass(frozen=True)
class SandboxPolicy:
    """The confinement of one command, and what is needed to check the command's work afterwards."""

    confinement: Confinement
    guards: dict[Path, Guard]  # The rules treat these paths differently from their folders.
    watched_folders: list[Path]  # The command could make a path here that needs a guard.
    opened: frozenset[Path]  # The user has allowed changes below these protected paths.
    lifted: dict[Path, TreeCopy]  # These protected paths may be deleted, but not changed.

    def is_opened(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.opened))


class PolicyBuilder:
    """Builds sandbox policies from one version of the rules. Call it from a worker thread."""

    def __init__(self, gate: Gate, surveys: SharedSurveys | None = None) -> None:
        self.gate = gate
        self._survey = surveys.survey_for(gate.paths) if surveys else Survey(gate.paths)

    def guards(self, folders: list[Path]) -> dict[Path, Guard]:
        """Return the paths in these folders that need a guard now."""
        guards: dict[Path, Guard] = {}
        for folder in folders:
            guards.update(self._survey.guards(folder))
        return guards

    def policy_for_command(
        self,
        analysis: CommandRuling,
        *,
        opened: frozenset[Path],
        caches: list[Path],
        network: bool,
        is_preview: bool = False,
    ) -> SandboxPolicy:
        """A preview may change every protected path, because its review is the approval."""
        gate = self.gate
        may_write = gate.sandbox_mode != "read-only" and not analysis.only_reads
        paths: dict[Path, PathAccess] = dict.fromkeys(caches, "writable")
        folders = [gate.root]
        if may_write:
            folders += self._repository_outside(opened)
        paths |= self._read_only_parts_of_the_repository()
        guards = self.guards(folders)
        lifted = {}
        if may_write:
            paths |= dict.fromkeys([*gate.writable_roots, *opened], "writable")
            lifted = guards_to_lift(removals(analysis.script), guards, gate.root)
        # Opening a folder does not open the protected paths in it.
        opened_protected = [
            path for path in opened if gate.paths.access(str(path))[0] == "protected"
        ]
        policy = SandboxPolicy(
            confinement=Confinement(paths, network),
            guards=guards,
            watched_folders=folders if may_write else [],
            opened=frozenset([gate.root] if is_preview else opened_protected),
            lifted=lifted,
        )

        # A search such as `grep -r` runs unasked, so it must not see a file whose reading asks.
        commands = analysis.script.commands
        is_search = analysis.only_reads and any(map(reads_unnamed_files, commands))
        for path, guard in guards.items():
            is_hidden_from_search = is_search and not guard.is_free_to_read
            if guard.access == "hidden" or is_hidden_from_search:
                paths[path] = "hidden"
            elif guard.link is None:
                is_writable = may_write and _allows_changes(policy, path, guard)
                paths[path] = "writable" if is_writable else "read-only"
        if may_write:
            self._close_other_worktrees(paths)
        self._complete(policy.confinement)
        return policy

    def read_only_confinement(self, caches: list[Path]) -> Confinement:
        """Return a confinement with no network, in which only the caches can be written to."""
        paths: dict[Path, PathAccess] = dict.fromkeys(caches, "writable")
        for path, guard in self.guards([self.gate.root]).items():
            if guard.link is None:
                paths[path] = "hidden" if guard.access == "hidden" else "read-only"
        confinement = Confinement(paths)
        self._complete(confinement)
        return confinement

    def _complete(self, confinement: Confinement) -> None:
        for folder in self._readable_skill_folders():
            confinement.paths.setdefault(folder, "read-only")
        confinement.paths.update(self._guards_outside_the_workspace())
        _drop_needless_mounts(confinement, self.gate.root)
        if len(confinement.paths) > MAX_GUARDS:
            raise CreorError(
                f"The rules single out over {MAX_GUARDS:,} paths, more than the sandbox can guard. "
                "Name their folders in creor.json instead."
            )

    def _readable_skill_folders(self) -> Iterator[Path]:
        """Yield the user's folders of skills. One lies in Creor's own folder, which is hidden."""
        for folder in self.gate.places.user_skill_folders:
            if self.gate.is_inside(folder) or not os.path.isdir(folder):
                continue
            if self._survey.guard_of(folder).access != "hidden":
                yield folder

    def _repository_outside(self, opened: frozenset[Path]) -> list[Path]:
        """Return the parts of the workspace's repository that lie outside it and are writable."""
        root = self.gate.root
        repository = git_folders(root)
        if repository is None:
            return []
        folders = []
        if not repository.shared.is_relative_to(root):
            folders.append(repository.shared)
        if repository.top != root and any(map(repository.top.is_relative_to, opened)):
            folders.append(repository.top)
        return folders

    def _read_only_parts_of_the_repository(self) -> dict[Path, PathAccess]:
        """Show what lies in the real /tmp. git would take the files that it misses for deleted."""
        repository = git_folders(self.gate.root)
        if repository is None:
            return {}
        folders = (repository.top, repository.shared)
        return {folder: "read-only" for folder in folders if self._is_outside_in_tmp(folder)}

    def _is_outside_in_tmp(self, folder: Path) -> bool:
        return Path("/tmp") in folder.parents and not self.gate.is_inside(folder)

    def _close_other_worktrees(self, paths: dict[Path, PathAccess]) -> None:
        """A bare repository often holds its worktrees, which are no part of git's own files."""
        root = self.gate.root
        repository = git_folders(root)
        if repository is None or ".git" in repository.shared.parts:
            return
        for record in repository.shared.glob("worktrees/*/gitdir"):
            dot_git = path_named_in(record)
            if dot_git and repository.shared in dot_git.parents[1:] and dot_git.parent != root:
                paths[dot_git.parent] = "read-only"

    def _guards_outside_the_workspace(self) -> Iterator[tuple[Path, PathAccess]]:
        gate = self.gate
        for path in gate.places.out_of_reach:
            if os.path.lexists(path):
                yield path, "hidden"
        if gate.places.clone and gate.places.draft:
            # The repository around a subfolder stays readable, and so do the borrowed objects.
            if gate.places.clone != gate.root:
                yield gate.places.clone, "read-only"
            real = git_folders(gate.places.draft.real_top)
            if real and self._is_outside_in_tmp(real.shared):
                yield real.shared / "objects", "read-only"
        if gate.places.origin:
            yield from self._hidden_around_the_worktree()
        if gate.config.anchor != gate.root and gate.paths.patterns:
            for path, guard in self._survey.guards(gate.config.anchor).items():
                if guard.access == "hidden" and not path.is_relative_to(gate.root):
                    yield path, "hidden"
        yield from self._denied_by_absolute_patterns()

    def _denied_by_absolute_patterns(self) -> Iterator[tuple[Path, PathAccess]]:
        """Guard only what a pattern names outright, because the whole disk cannot be searched."""
        gate = self.gate
        for rule in gate.paths.patterns:
            pattern = anchorings(rule.pattern or "", gate.config.anchor)[1] or ""
            if rule.verdict != "deny" or not os.path.isabs(pattern):
                continue
            without_trailing_stars = re.sub(r"(?<=.)(/\*{0,2})+$", "", pattern)
            for name in glob.iglob(without_trailing_stars, include_hidden=True):
                path = real_path(name)
                if path.is_relative_to(gate.root):
                    continue
                access = self._survey.guard_of(path).access
                if access == "hidden":
                    yield path, "hidden"
                elif access == "read-only":
                    yield path, "read-only"

    def _hidden_around_the_worktree(self) -> Iterator[tuple[Path, PathAccess]]:
        """A command in a worktree can read the workspace around it, under that one's rules."""
        root = self.gate.root
        workspace = PolicyBuilder(self.gate.at_origin()).read_only_confinement(caches=[])
        for path, reach in workspace.paths.items():
            overlaps_the_worktree = path.is_relative_to(root) or root.is_relative_to(path)
            if reach == "hidden" and not overlaps_the_worktree:
                yield path, "hidden"


def _allows_changes(policy: SandboxPolicy, path: Path, guard: Guard) -> bool:
    if guard.access == "protected":
        return policy.is_opened(path) or path in policy.lifted
    return guard.access == "open"


def _drop_needless_mounts(confinement: Confinement, root: Path) -> None:
    """Drop each path that has its folder's reach. A mount would keep it from being replaced."""
    for path, reach in sorted(confinement.paths.items()):
        if path not in (root, path.parent) and confinement.reach(path.parent) == reach:
            del confinement.paths[path]
