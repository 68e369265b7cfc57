"""Finds the problems that a change introduces, by showing a server the texts before and after."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from creor.intel.checkers.findings import add_checker_findings
from creor.intel.importers import MAX_IMPORTERS, is_import, module_name
from creor.intel.languages import OTHER_CODE_SUFFIXES, Language
from creor.intel.problems import TextChange, compare, problems_in
from creor.intel.rpc import ServerUnavailable
from creor.intel.server import LanguageServerClient
from creor.intel.servers import NoServer, command_for, no_server_for
from creor.intel.service import MAX_TEXT_CHARS, Intel
from creor.protocol.base import describe_error
from creor.protocol.changes import ChangeSet, Content
from creor.protocol.checks import Check, Problem
from creor.util.text import plural

MAX_CHANGED = 50
TOO_MANY_FILES_CAUSE = f"a check takes {MAX_CHANGED} changed files"
_logger = logging.getLogger(__name__)


@dataclass
class Findings:
    """What a check has found so far, and which files it had to leave out."""

    new: list[Problem] = field(default_factory=list)
    fixed: int = 0
    any_checked: bool = False
    # This maps a cause, written as a clause, to the files that were left out for it.
    unchecked: dict[str, list[str]] = field(default_factory=dict)
    # Creor has no server for these files, so the editor may be asked about them.
    unserved: list[Path] = field(default_factory=list)
    # These causes will hold for later checks too, so they need to be told only once.
    lasting_causes: set[str] = field(default_factory=set)

    def skip(self, cause: str, *names: str) -> None:
        self.unchecked.setdefault(cause, []).extend(names)

    def skip_unserved(self, cause: str, path: Path, name: str) -> None:
        self.skip(cause, name)
        self.unserved.append(path)
        self.lasting_causes.add(cause)

    def check(self) -> Check | None:
        """Return the result to report, or None if there was no code to check."""
        gaps = [_describe_gap(cause, names) for cause, names in self.unchecked.items()]
        has_result = gaps or self.any_checked or self.new
        if not has_result:
            return None
        return Check.of(self.new, self.fixed, gaps, any_checked=self.any_checked)


def _describe_gap(cause: str, names: list[str]) -> str:
    if len(names) > 1:
        return f"{names[0]} and {len(names) - 1} more, as {cause}"
    return f"{names[0]}, as {cause}"


def text_of(content: Content | None) -> str | None:
    return content.text if content else None


def edits_in(changes: ChangeSet) -> dict[Path, TextChange]:
    """Return the change of text for each path. A move deletes one path and creates another."""
    edits = {}
    for change in changes:
        before = text_of(change.before)
        after = text_of(change.after)
        if change.moved_from:
            edits[change.moved_from] = TextChange(before, None)
            edits[change.path] = TextChange(None, after)
        else:
            edits[change.path] = TextChange(before, after)
    return edits


def is_code(intel: Intel, path: Path) -> bool:
    return bool(intel.language_of(path)) or path.suffix.lower() in OTHER_CODE_SUFFIXES


async def check_edits(intel: Intel, edits: Mapping[Path, TextChange], *, landed: bool) -> Findings:
    """Check edits that have been applied (`landed`), or that are only proposed."""
    findings = Findings()
    edits_by_server: defaultdict[str, dict[Path, TextChange]] = defaultdict(dict)
    languages: dict[str, Language] = {}
    file_count = 0
    for path, edit in edits.items():
        if edit.before == edit.after:
            continue
        if not (is_code(intel, path) and intel.may_read(path)):
            continue
        name = intel.workspace.display(path)
        if not path.is_relative_to(intel.workspace.root):
            findings.skip("it is outside the workspace", name)
        elif max(len(edit.before or ""), len(edit.after or "")) > MAX_TEXT_CHARS:
            findings.skip(f"it is over {MAX_TEXT_CHARS:,} characters", name)
        elif file_count == MAX_CHANGED:
            findings.skip(TOO_MANY_FILES_CAUSE, name)
        elif language := intel.language_of(path):
            languages[language.server] = language
            edits_by_server[language.server][path] = edit
            file_count += 1
        else:
            findings.skip_unserved(str(no_server_for(path)), path, name)

    checks = [
        _LanguageCheck(intel, languages[server], edits=its_edits, findings=findings, landed=landed)
        for server, its_edits in edits_by_server.items()
    ]
    await asyncio.gather(*(check.run() for check in checks))
    await add_checker_findings(intel, edits, findings)
    return findings


class _LanguageCheck:
    """Checks the edits to one language's files, and adds what it finds to `findings`."""

    def __init__(
        self,
        intel: Intel,
        language: Language,
        *,
        edits: dict[Path, TextChange],
        findings: Findings,
        landed: bool,
    ) -> None:
        self._intel = intel
        self._language = language
        self._edits = edits
        self._findings = findings
        self._landed = landed
        self._root = intel.workspace.root
        self._name_of = intel.workspace.display
        self._edits_by_name = {self._name_of(path): edit for path, edit in edits.items()}
        self._created = [name for name, edit in self._edits_by_name.items() if edit.before is None]
        self._deleted = [name for name, edit in self._edits_by_name.items() if edit.after is None]
        # The server also sees the unsaved buffers, and the files that import an edited one.
        self._other_texts: dict[Path, str] = {}

    async def run(self) -> None:
        """Run the check. A failure is only reported, because it must not end the turn."""
        try:
            await self._check_each_folder()
        except Exception as error:
            _logger.exception("A check failed")
            self._findings.skip(f"the check failed ({describe_error(error)})", *self._edits_by_name)

    async def _check_each_folder(self) -> None:
        paths_by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in await asyncio.to_thread(self._files_to_check):
            paths_by_folder[self._language.folder_for(path, self._root)].append(path)
        changed = self._edits_by_name
        for folder, paths in paths_by_folder.items():
            try:
                async with self._intel.use_server(self._language, folder, changed) as server:
                    await self._check(server, paths)
            except ServerUnavailable as error:
                self._findings.skip(str(error), *map(self._name_of, paths))

    def _files_to_check(self) -> list[Path]:
        """Return the edited files that have a server, and their importers. This blocks."""
        edited = []
        for path in self._edits:
            folder = self._language.folder_for(path, self._root)
            try:
                command_for(self._language, folder, self._intel.gate)
            except NoServer as error:
                self._findings.skip_unserved(str(error), path, self._name_of(path))
            else:
                edited.append(path)
        if not edited:
            return []
        unsaved_texts = self._intel.unsaved(self._language)
        importer_texts = self._read_importers(unsaved_texts)
        self._other_texts = unsaved_texts | importer_texts
        return [*edited, *importer_texts]

    def _read_importers(self, unsaved_texts: Mapping[Path, str]) -> dict[Path, str]:
        unsaved_by_name = {self._name_of(path): text for path, text in unsaved_texts.items()}
        index = self._intel.intelligence.importer_index(self._language)
        names = index.importers_of(self._edits_by_name, unsaved_by_name, MAX_IMPORTERS)
        paths = [self._root / name for name in names]
        readable = [path for path in paths if self._intel.may_read(path)]
        if left_out := readable[MAX_IMPORTERS:]:
            cause = f"a check takes the {plural(MAX_IMPORTERS, 'file')} likeliest to be affected"
            self._findings.skip(cause, *map(self._name_of, left_out))
        texts = {}
        for path in readable[:MAX_IMPORTERS]:
            if text := self._intel.text(path):
                texts[path] = text
        return texts

    async def _check(self, server: LanguageServerClient, paths: list[Path]) -> None:
        new = await self._problems(server, paths, is_after=True)
        old: list[Problem] = []
        if old_paths := self._paths_to_check_before(paths, new):
            old = await self._problems(server, old_paths, is_after=False)

        # A server may look for modules only on disk. There it finds neither a file that has been
        # deleted nor one that is only proposed, so its complaints about those mean nothing.
        if self._landed:
            old = _without_failed_imports(old, self._deleted)
        introduced, fixed = compare(old, new, self._edits_by_name)
        if not self._landed:
            certain = _without_failed_imports(introduced, self._created)
            if len(certain) < len(introduced):
                uses = [f"the use of {name}" for name in self._created]
                self._findings.skip("it does not exist until you accept", *uses)
            introduced = certain
            self._findings.fixed += sum(problem.path not in self._deleted for problem in fixed)

        # Before its move, a file may not have found its imports, which hid its old problems.
        moved = self._moved_files()
        for problem in introduced:
            if problem.path not in moved or _is_about_import(problem):
                self._findings.new.append(problem)

    def _paths_to_check_before(self, paths: list[Path], new: list[Problem]) -> list[Path]:
        """Return the files whose problems from before the edits are needed.

        Most edits leave their files clean. Then the old problems serve only to count the fixes,
        and those are counted only for a proposal.
        """
        if not self._landed:
            return paths
        if not new:
            return []
        with_problems = {problem.path for problem in new}
        return [
            path for path in paths if path in self._edits or self._name_of(path) in with_problems
        ]

    def _moved_files(self) -> set[str]:
        """Return the created files that have the very text of a deleted one."""
        deleted_texts = {self._edits_by_name[name].before for name in self._deleted}
        return {name for name in self._created if self._edits_by_name[name].after in deleted_texts}

    async def _problems(
        self, server: LanguageServerClient, paths: list[Path], *, is_after: bool
    ) -> list[Problem]:
        """Return the problems in `paths`, with all edited files as they are after or before."""
        matches_disk = is_after == self._landed
        texts = dict(self._other_texts)
        absent = set()
        for path, edit in self._edits.items():
            text = edit.after if is_after else edit.before
            if text is not None:
                texts[path] = text
                continue
            absent.add(path)
            if not matches_disk:
                texts[path] = ""  # An empty document hides the file that is on disk.

        present = [path for path in paths if path not in absent]
        diagnostics = await server.diagnose(present, texts)
        if is_after:
            excluded = [self._name_of(path) for path in present if path not in diagnostics]
            if excluded:
                self._findings.skip(server.exclusion_cause, *excluded)
            if diagnostics or not present:
                self._findings.any_checked = True

        problems = []
        for path, found in diagnostics.items():
            name = self._name_of(path)
            problems += problems_in(name, texts[path], found, units=server.units, least="warning")
        return problems


def _is_about_import(problem: Problem) -> bool:
    return is_import(problem.source_line) or "import" in problem.message


def _without_failed_imports(problems: list[Problem], files: list[str]) -> list[Problem]:
    """Leave out the problems that may say only that one of these files was not found."""
    modules = {module_name(name) for name in files}

    def is_failed_import(problem: Problem) -> bool:
        if not _is_about_import(problem):
            return False
        return not modules.isdisjoint(re.findall(r"[\w-]+", problem.message))

    return [problem for problem in problems if not is_failed_import(problem)]
