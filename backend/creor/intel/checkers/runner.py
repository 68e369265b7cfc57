"""Runs `cargo check` and the project's linters on a change, and adds what is new to a check."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Mapping
from pathlib import Path

from creor.intel.checkers.cargo import CompilerError
from creor.intel.checkers.linters import linters_for
from creor.intel.findings import Findings
from creor.intel.languages import Language
from creor.intel.problems import TextChange, compare, problems_in, quoted
from creor.intel.rpc import ServerUnavailable
from creor.intel.server import LanguageServerClient
from creor.intel.service import Intel
from creor.protocol.base import describe_error
from creor.protocol.checks import Problem

# Cargo runs the project's build scripts, and a linter may be a program from the project.
_UNTRUSTED_CAUSE = "it needs /trust or `creor trust`"
_logger = logging.getLogger(__name__)


async def add_checker_findings(
    intel: Intel, edits: Mapping[Path, TextChange], findings: Findings
) -> None:
    """Call this once the language servers' problems are in `findings`, so that none is repeated."""
    checkers = _Checkers(intel, edits, findings)
    await asyncio.gather(checkers.compile_rust(), checkers.lint())


class _Checkers:
    def __init__(self, intel: Intel, edits: Mapping[Path, TextChange], findings: Findings) -> None:
        self._intel = intel
        self._edits = edits
        self._findings = findings
        self._root = intel.workspace.root
        self._name_of = intel.workspace.display
        self._edits_by_name = {self._name_of(path): edit for path, edit in edits.items()}
        self._lines_with_errors = {
            (problem.path, problem.line) for problem in findings.new if problem.severity == "error"
        }

    async def compile_rust(self) -> None:
        paths_by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
        rust = None
        for path in self._edits:
            language = self._intel.language_of(path)
            if path.suffix == ".rs" and language and language.enabled:
                rust = language
                paths_by_folder[language.folder_for(path, self._root)].append(path)
        if not rust:
            return
        unsaved = await asyncio.to_thread(self._intel.unsaved, rust)
        for folder, paths in paths_by_folder.items():
            subjects = [f"the compiler's errors in {self._name_of(path)}" for path in paths]
            await self._add(self._new_compiler_errors(folder, unsaved, subjects), subjects)

    async def lint(self) -> None:
        groups = await asyncio.to_thread(self._files_by_linter)
        for (_, folder), (linter, paths) in groups.items():
            if cause := self._why_not_usable(linter, folder):
                note = f"{linter.server} did not run, as {cause}"
                if note not in self._findings.skipped_linters:
                    self._findings.skipped_linters.append(note)
                continue
            subjects = [f"{linter.server}'s rules in {self._name_of(path)}" for path in paths]
            await self._add(self._new_lint_problems(linter, folder, paths), subjects)

    def _why_not_usable(self, linter: Language, folder: Path) -> str | None:
        if not linter.find(folder, self._root):
            return f"it was not found (to get it, {linter.how_to_get})"
        if not self._intel.gate.config.trusted:
            return _UNTRUSTED_CAUSE
        return None

    async def _add(self, checking: Awaitable[list[Problem]], subjects: list[str]) -> None:
        """Add a checker's problems, or say why there are none. A failure must not end the turn."""
        try:
            problems = await checking
        except ServerUnavailable as error:
            self._findings.skip(str(error), *subjects)
            return
        except Exception as error:
            _logger.exception("A checker failed")
            self._findings.skip(f"the check failed ({describe_error(error)})", *subjects)
            return
        self._findings.new += [
            problem
            for problem in problems
            if (problem.path, problem.line) not in self._lines_with_errors
        ]

    async def _new_compiler_errors(
        self, folder: Path, unsaved: Mapping[Path, str], subjects: list[str]
    ) -> list[Problem]:
        cargo = self._intel.intelligence.servers.cargo
        gate = self._intel.gate
        entry = gate.config.language_servers.get("cargo")
        if entry and not entry.enabled:
            raise ServerUnavailable("cargo is switched off in creor.json")
        if not gate.config.trusted:
            raise ServerUnavailable(_UNTRUSTED_CAUSE)
        texts_after = {path: edit.after for path, edit in self._edits.items()}
        new = await cargo.errors(folder, {**unsaved, **texts_after}, gate)
        if not new:
            return []
        texts_before = {path: edit.before for path, edit in self._edits.items()}
        try:
            old = await cargo.errors(folder, {**unsaved, **texts_before}, gate)
        except ServerUnavailable:
            old = []  # The change may have made the crate, or repaired its manifest.
        introduced, _ = compare(self._as_problems(old), self._as_problems(new), self._edits_by_name)
        # Benchmarks often compile only with a nightly compiler, and nothing depends on them.
        hides_other_errors = any(
            not error.is_in_benchmark or error.path in self._edits for error in new
        )
        if hides_other_errors and not introduced:
            self._findings.skip("`cargo check` stops at errors that were there before", *subjects)
        return introduced

    def _as_problems(self, errors: list[CompilerError]) -> list[Problem]:
        return [
            Problem(
                path=self._name_of(error.path),
                line=error.line,
                column=error.column,
                severity="error",
                message=error.message,
                source_line=quoted(error.source_line),
            )
            for error in errors
            if self._intel.may_read(error.path)
        ]

    def _files_by_linter(self) -> dict[tuple[str, Path], tuple[Language, list[Path]]]:
        """Group the edited files by the name and the folder of their linter. This blocks."""
        groups: dict[tuple[str, Path], tuple[Language, list[Path]]] = {}
        for path, edit in self._edits.items():
            if edit.after is None:
                continue
            for linter, folder in linters_for(path, self._root, self._intel.gate.config):
                _, paths = groups.setdefault((linter.server, folder), (linter, []))
                paths.append(path)
        return groups

    async def _new_lint_problems(
        self, linter: Language, folder: Path, paths: list[Path]
    ) -> list[Problem]:
        async with self._intel.use_server(linter, folder, self._edits_by_name) as server:
            new = await self._lint(server, {path: self._edits[path].after for path in paths})
            if not new:
                return []
            old = await self._lint(server, {path: self._edits[path].before for path in paths})
        introduced, _ = compare(old, new, self._edits_by_name)
        return introduced

    async def _lint(
        self, server: LanguageServerClient, texts: Mapping[Path, str | None]
    ) -> list[Problem]:
        present = {path: text for path, text in texts.items() if text is not None}
        problems = []
        for path, found in (await server.diagnose(list(present), present)).items():
            labelled = [
                diagnostic | {"message": _with_rule(server.language.server, diagnostic)}
                for diagnostic in found
            ]
            name = self._name_of(path)
            problems += problems_in(
                name, present[path], labelled, units=server.units, least="warning"
            )
        return problems


def _with_rule(linter: str, diagnostic: Mapping[str, object]) -> str:
    """Return the first line of a linter's message, and the name of the rule that it is about."""
    message = str(diagnostic["message"]).partition("\n")[0]
    return f"{message} ({linter} {diagnostic.get('code')})"
