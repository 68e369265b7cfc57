"""Turns the rules, and what the user has opened, into the confinement of one command."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from creor.gate.commands import CommandRuling
from creor.gate.reading_commands import reads_unnamed_files
from creor.gate.targets import anchorings
from creor.gate.verdicts import Gate
from creor.protocol.base import CreorError
from creor.sandbox import machine
from creor.sandbox.confinement import Confinement, Reach
from creor.util.links import real
from creor.workspace.index.survey import Guard, Survey

MAX_GUARDS = 1_000  # each is a mount, and bubblewrap's time grows with their square


@dataclass(frozen=True)
class SandboxPolicy:
    confinement: Confinement
    guards: dict[Path, Guard]
    surveyed: list[Path]  # the folders where a command could make a path that needs a guard
    opened: frozenset[Path]

    def is_opened(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.opened))


class PolicyBuilder:
    """For one state of the rules. Its methods block."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._survey = Survey(gate.paths)

    def guards(self, tops: list[Path]) -> dict[Path, Guard]:
        return {path: guard for top in tops for path, guard in self._survey.guards(top).items()}

    def sandbox_policy(
        self, judged: CommandRuling, opened: frozenset[Path], caches: list[Path], *, network: bool
    ) -> SandboxPolicy:
        gate = self.gate
        writes = gate.sandbox_mode != "read-only" and not judged.only_reads
        git = machine.git_folder_outside(gate.root) if writes else None
        surveyed = [gate.root, *filter(None, [git])]
        guards = self.guards(surveyed)
        paths: dict[Path, Reach] = dict.fromkeys(caches, "writable")
        if writes:
            paths |= dict.fromkeys([*self._writable_roots(), *opened], "writable")
        sandbox_policy = SandboxPolicy(
            Confinement(paths, network), guards, surveyed * writes, opened
        )
        searches = judged.only_reads and any(map(reads_unnamed_files, judged.script.commands))
        for path, guard in guards.items():
            is_open = guard.access == "open" or (
                guard.access == "protected" and sandbox_policy.is_opened(path)
            )
            if guard.access == "hidden" or (searches and not guard.is_free_to_read):
                paths[path] = "hidden"
            elif guard.link is None:
                paths[path] = "writable" if writes and is_open else "read-only"
        self._complete(sandbox_policy.confinement)
        return sandbox_policy

    def for_reading(self, caches: list[Path]) -> Confinement:
        paths: dict[Path, Reach] = dict.fromkeys(caches, "writable")
        for path, guard in self.guards([self.gate.root]).items():
            if guard.link is None:
                paths[path] = "hidden" if guard.access == "hidden" else "read-only"
        confinement = Confinement(paths)
        self._complete(confinement)
        return confinement

    def _complete(self, confinement: Confinement) -> None:
        confinement.paths.update(self._guards_outside())
        _drop_needless(confinement, self.gate.root)
        if len(confinement.paths) > MAX_GUARDS:
            raise CreorError(
                f"The rules single out over {MAX_GUARDS:,} paths, more than the sandbox can guard. "
                "Name their folders in creor.json instead."
            )

    def _writable_roots(self) -> Iterator[Path]:
        for text in self.gate.config.writable_roots:
            expanded = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text)
            yield real(self.gate.config.anchor / os.path.expanduser(expanded))

    def _guards_outside(self) -> Iterator[tuple[Path, Reach]]:
        """Only what a pattern names outright: the whole disk cannot be searched."""
        gate = self.gate
        yield from ((path, "hidden") for path in gate.places.out_of_reach if os.path.lexists(path))
        if gate.places.origin:
            yield from self._hidden_around()
        if gate.config.anchor != gate.root and gate.paths.patterns:
            for path, guard in self._survey.guards(gate.config.anchor).items():
                if guard.access == "hidden" and not path.is_relative_to(gate.root):
                    yield path, "hidden"
        for rule in gate.paths.patterns:
            pattern = anchorings(rule.pattern or "", gate.config.anchor)[1] or ""
            if rule.verdict != "deny" or not os.path.isabs(pattern):
                continue
            for name in glob.iglob(re.sub(r"(?<=.)(/\*{0,2})+$", "", pattern), include_hidden=True):
                path = real(name)
                access = self._survey.guard_of(path).access
                if not path.is_relative_to(gate.root) and access in ("hidden", "read-only"):
                    yield path, "hidden" if access == "hidden" else "read-only"

    def _hidden_around(self) -> Iterator[tuple[Path, Reach]]:
        """A command in a worktree can read the workspace around it, under that one's rules."""
        gate = self.gate
        for path, reach in PolicyBuilder(gate.at_origin()).for_reading([]).paths.items():
            if reach == "hidden" and not (
                path.is_relative_to(gate.root) or gate.root.is_relative_to(path)
            ):
                yield path, "hidden"


def _drop_needless(confinement: Confinement, root: Path) -> None:
    """A path that is mounted on itself could no longer be replaced or removed."""
    for path, reach in sorted(confinement.paths.items()):
        if path not in (root, path.parent) and confinement.reach(path.parent) == reach:
            del confinement.paths[path]
