"""Collects the problems that a check finds, and what it has to leave out."""

from dataclasses import dataclass, field
from pathlib import Path

from creor.intel.rpc import ServerUnavailable
from creor.intel.servers import NoServer
from creor.protocol.checks import Check, Installer, Problem

UNREADABLE_CAUSE = "the rules do not allow reading it"


@dataclass
class Findings:
    """What a check has found so far, and which files it had to leave out."""

    new: list[Problem] = field(default_factory=list)
    fixed: int = 0
    any_checked: bool = False  # A server has checked a file in full.
    any_parsed: bool = False  # At least the syntax of a file has been checked.
    # This maps a cause, written as a clause, to the files that were left out for it.
    unchecked: dict[str, list[str]] = field(default_factory=dict)
    # Creor has no server for these files, so the editor may be asked about them.
    unserved: list[Path] = field(default_factory=list)
    # The server for these files has failed, so their syntax is checked without it.
    with_failed_server: list[Path] = field(default_factory=list)
    skipped_linters: list[str] = field(default_factory=list)
    installers: list[Installer] = field(default_factory=list)

    def skip(self, cause: str, *names: str) -> None:
        self.unchecked.setdefault(cause, []).extend(names)

    def skip_unavailable(self, error: ServerUnavailable, *names: str) -> None:
        self.skip(str(error), *names)
        if error.installer and error.installer not in self.installers:
            self.installers.append(error.installer)

    def skip_unserved(self, error: NoServer, path: Path, name: str) -> None:
        self.skip_unavailable(error, name)
        self.unserved.append(path)

    def check(self) -> Check | None:
        """Return the result to report, or None if there was no code to check."""
        gaps = [_describe_gap(cause, names) for cause, names in self.unchecked.items()]
        has_result = gaps or self.any_checked or self.any_parsed or self.new
        if not has_result:
            return None
        return Check.of(
            self.new,
            self.fixed,
            gaps,
            any_checked=self.any_checked,
            any_parsed=self.any_parsed,
            skipped_linters=self.skipped_linters,
            installers=self.installers,
        )


def _describe_gap(cause: str, names: list[str]) -> str:
    if len(names) > 1:
        return f"{names[0]} and {len(names) - 1} more, as {cause}"
    return f"{names[0]}, as {cause}"
