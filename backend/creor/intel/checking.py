"""Finds the problems that a change introduces, by showing a server the texts before and after."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from creor.intel import syntax
from creor.intel.affected_files import AffectedFiles
from creor.intel.blind_spots import changes_any_of
from creor.intel.checkers.runner import add_checker_findings
from creor.intel.conflicts import conflict_in, with_first_sides
from creor.intel.findings import UNREADABLE_CAUSE, Findings
from creor.intel.impact import changes_only_comments
from creor.intel.import_words import is_import, module_name
from creor.intel.languages import OTHER_CODE_SUFFIXES, Language
from creor.intel.problems import TextChange, compare, problems_in
from creor.intel.rpc import ServerUnavailable, StillLoading
from creor.intel.server import LanguageServerClient
from creor.intel.servers import NoServer, command_for, no_server_for
from creor.intel.service import MAX_TEXT_CHARS, Intel
from creor.protocol.base import describe_error
from creor.protocol.changes import ChangeSet, Content
from creor.protocol.checks import Problem

MAX_CHANGED = 50
# Counting the fixes in a file takes a second check of it, which is too slow for many files.
_MAX_FILES_FOR_FIXES = 10
_INACTIVE_CAUSE = "it is switched off for this platform, version or set of features"
TOO_MANY_FILES_CAUSE = f"a check takes {MAX_CHANGED} changed files"
# Importers see a JavaScript file only through the declaration file beside it, if there is one.
_DECLARATION_SUFFIXES = {".js": ".d.ts", ".jsx": ".d.ts", ".mjs": ".d.mts", ".cjs": ".d.cts"}
_logger = logging.getLogger(__name__)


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
    """Tell whether a change to this file is checked, or else named as not checked."""
    if intel.language_of(path) or syntax.has_parser(path):
        return True
    return path.suffix.lower() in OTHER_CODE_SUFFIXES


async def check_edits(intel: Intel, edits: Mapping[Path, TextChange], *, landed: bool) -> Findings:
    """Check edits that have been applied (`landed`), or that are only proposed."""
    findings = Findings()
    edits_by_server: defaultdict[str, dict[Path, TextChange]] = defaultdict(dict)
    languages: dict[str, Language] = {}
    selected = await asyncio.to_thread(_select_edits, intel, edits, findings, landed=landed)
    conflicted = {problem.path for problem in findings.new}
    data_files = []
    for path, edit in selected.items():
        if language := intel.language_of(path):
            languages[language.server] = language
            edits_by_server[language.server][path] = edit
        elif syntax.is_data(path):
            data_files.append(path)
        else:
            findings.skip_unserved(no_server_for(path), path, intel.workspace.display(path))

    conflicts = findings.new
    findings.new = []
    checks = [
        _LanguageCheck(intel, languages[server], edits=its_edits, findings=findings, landed=landed)
        for server, its_edits in edits_by_server.items()
    ]
    await asyncio.gather(*(check.run() for check in checks))
    await add_checker_findings(intel, selected, findings)
    for path in [*data_files, *findings.unserved, *findings.with_failed_server]:
        if syntax.has_parser(path) and selected[path].after is not None:
            name = intel.workspace.display(path)
            await _check_syntax(name, selected[path], findings, landed=landed)
    # The other problems of a file with a new conflict may only follow from that conflict.
    findings.new = conflicts + [each for each in findings.new if each.path not in conflicted]
    return findings


def _select_edits(
    intel: Intel, edits: Mapping[Path, TextChange], findings: Findings, *, landed: bool
) -> dict[Path, TextChange]:
    """Return the edits that can be checked, with their merge conflicts taken out. This blocks.

    The conflicts, and the files that are left out, go into `findings`.
    """
    selected: dict[Path, TextChange] = {}
    # If there are too many files, code matters more than data.
    for path in sorted(edits, key=syntax.is_data):
        edit = edits[path]
        if edit.before == edit.after or not is_code(intel, path):
            continue
        name = intel.workspace.display(path)
        if not intel.may_read(path):
            findings.skip(UNREADABLE_CAUSE, "a changed file")
        elif not path.is_relative_to(intel.workspace.root):
            findings.skip("it is outside the workspace", name)
        elif max(len(edit.before or ""), len(edit.after or "")) > MAX_TEXT_CHARS:
            findings.skip(f"it is over {MAX_TEXT_CHARS:,} characters", name)
        elif len(selected) == MAX_CHANGED:
            findings.skip(TOO_MANY_FILES_CAUSE, name)
        else:
            _note_conflicts(name, edit, findings, landed=landed)
            selected[path] = TextChange(with_first_sides(edit.before), with_first_sides(edit.after))
    return selected


def _note_conflicts(name: str, edit: TextChange, findings: Findings, *, landed: bool) -> None:
    old_conflict = conflict_in(name, edit.before)
    new_conflict = conflict_in(name, edit.after)
    if new_conflict and old_conflict:
        findings.skip("it still has a merge conflict", f"part of {name}")
    elif new_conflict:
        findings.new.append(new_conflict)
    elif old_conflict and not landed:
        findings.fixed += 1


async def _check_syntax(name: str, edit: TextChange, findings: Findings, *, landed: bool) -> None:
    try:
        introduced, fixed = await asyncio.to_thread(syntax.compare_syntax, name, edit)
    except syntax.SyntaxNotChecked as error:
        findings.skip(str(error), f"the syntax of {name}")
    except Exception as error:
        _logger.exception("A syntax check failed")
        findings.skip(f"the check failed ({describe_error(error)})", f"the syntax of {name}")
    else:
        findings.any_parsed = True
        findings.new += introduced
        if not landed:
            findings.fixed += len(fixed)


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
        self._code_edits: dict[str, TextChange] = {}  # These change more than comments.
        self._with_inactive_changes: set[Path] = set()
        # This maps each Python stub to the edit of the module that it hides from importers.
        self._edits_behind_stubs: dict[Path, TextChange] = {}

    async def run(self) -> None:
        """Run the check. A failure is only reported, because it must not end the turn."""
        try:
            await self._check_each_folder()
        except Exception as error:
            _logger.exception("A check failed")
            self._findings.skip(f"the check failed ({describe_error(error)})", *self._edits_by_name)

    async def _check_each_folder(self) -> None:
        paths_by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in await self._files_to_check():
            paths_by_folder[self._language.folder_for(path, self._root)].append(path)
        for folder, paths in paths_by_folder.items():
            try:
                await self._check_once_loaded(folder, paths)
            except ServerUnavailable as error:
                self._findings.skip_unavailable(error, *map(self._name_of, paths))
                self._findings.with_failed_server += [path for path in paths if path in self._edits]

    async def _check_once_loaded(self, folder: Path, paths: list[Path]) -> None:
        """Wait for as long as the server loads. The caller shows the check as late meanwhile."""
        changed = self._edits_by_name
        while True:
            with suppress(StillLoading):
                async with self._intel.use_server(self._language, folder, changed) as server:
                    await self._check(server, paths)
                return

    async def _files_to_check(self) -> list[Path]:
        """Return the edited files that have a server, and the files that they may affect."""
        edited = await asyncio.to_thread(self._prepare_edited_files)
        importer_texts = await AffectedFiles(self._intel, self._language, self._findings).read(
            self._code_edits, edited=self._edits_by_name, unsaved_texts=self._other_texts
        )
        self._other_texts |= importer_texts
        return [*edited, *importer_texts]

    def _prepare_edited_files(self) -> list[Path]:
        """Return the edited files that have a server. This blocks.

        It also notes the unsaved texts, the edits that change code, and the stubs that hide them.
        """
        edited = []
        for path in self._edits:
            folder = self._language.folder_for(path, self._root)
            try:
                command_for(self._language, folder, self._intel.gate)
            except NoServer as error:
                self._findings.skip_unserved(error, path, self._name_of(path))
            else:
                edited.append(path)
        if not edited:
            return []
        self._other_texts = self._intel.unsaved(self._language)
        self._code_edits = {
            name: edit
            for name, edit in self._edits_by_name.items()
            if not changes_only_comments(name, edit)
        }
        self._find_stubs()
        return edited

    def _find_stubs(self) -> None:
        """Find the edited modules that importers see only through a stub or a declaration file."""
        for name, edit in self._code_edits.items():
            path = self._root / name
            if edit.before is None:
                continue
            if path.suffix == ".py" and self._exists_after(path.with_suffix(".pyi")):
                self._edits_behind_stubs[path.with_suffix(".pyi")] = edit
            elif suffix := _DECLARATION_SUFFIXES.get(path.suffix):
                declarations = path.with_suffix(suffix)
                if self._exists_after(declarations):
                    cause = f"importers see only {self._name_of(declarations)}"
                    self._findings.skip(cause, f"the use of {name}")

    def _exists_after(self, path: Path) -> bool:
        if path in self._edits:
            return self._edits[path].after is not None
        return path.is_file()

    async def _check(self, server: LanguageServerClient, paths: list[Path]) -> None:
        new = await self._problems(server, paths, is_after=True)
        # The requests below replace these.
        gaps = {path: gap for path in paths if (gap := server.gap_in(path))}
        old: list[Problem] = []
        if old_paths := self._paths_to_check_before(paths, new):
            old = await self._problems(server, old_paths, is_after=False)
        hidden = await self._problems_behind_stubs(server, paths)

        # Nothing is recorded before this point, because a check that timed out may be repeated.
        self._record_coverage(paths, gaps)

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
        known_lines = {(problem.path, problem.line) for problem in introduced}
        self._findings.new += [each for each in hidden if (each.path, each.line) not in known_lines]

    def _record_coverage(self, paths: list[Path], gaps: Mapping[Path, str]) -> None:
        for path, gap in gaps.items():
            self._findings.skip(gap, self._name_of(path))
        for path in self._with_inactive_changes.intersection(paths):
            self._findings.skip(_INACTIVE_CAUSE, f"part of {self._name_of(path)}")
        # A clean importer does not vouch for an edited file that was left out.
        edited = [path for path in paths if path in self._edits]
        if any(path not in gaps for path in edited):
            self._findings.any_checked = True

    async def _problems_behind_stubs(
        self, server: LanguageServerClient, paths: list[Path]
    ) -> list[Problem]:
        """Return what the edits of stubbed modules break in their importers.

        Each stub is replaced with its module: first the old text, and then the new. Nothing else
        differs between the two, so a problem that comes from the replacement itself is not new.
        """
        stubs = self._edits_behind_stubs
        users = [path for path in paths if path not in stubs]
        if not (stubs and users):
            return []
        new_modules = {stub: edit.after or "" for stub, edit in stubs.items()}
        new = await self._problems(server, users, is_after=True, overrides=new_modules)
        with_problems = {problem.path for problem in new}
        users = [path for path in users if self._name_of(path) in with_problems]
        if not users:
            return []
        old_modules = {stub: edit.before or "" for stub, edit in stubs.items()}
        old = await self._problems(server, users, is_after=True, overrides=old_modules)
        introduced, _ = compare(old, new, {})
        return introduced

    def _paths_to_check_before(self, paths: list[Path], new: list[Problem]) -> list[Path]:
        """Return the files whose problems from before the edits are needed.

        Most edits leave their files clean. Then the old problems serve only to count the fixes,
        and those are counted only for a proposal.
        """
        if not self._landed and len(paths) <= _MAX_FILES_FOR_FIXES:
            return paths
        if self._landed and not new:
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
        self,
        server: LanguageServerClient,
        paths: list[Path],
        *,
        is_after: bool,
        overrides: Mapping[Path, str] | None = None,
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
        texts.update(overrides or {})

        present = [path for path in paths if path not in absent]
        diagnostics = await server.diagnose(present, texts)
        problems = []
        for path, found in diagnostics.items():
            name = self._name_of(path)
            if is_after and name in self._code_edits:
                inactive_lines = await server.inactive_lines(path, found)
                if changes_any_of(self._code_edits[name], inactive_lines):
                    self._with_inactive_changes.add(path)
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
