"""Finds the problems that a change brings, by showing a server the texts on both sides of it."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from creor.intel.languages import OTHER_CODE, Language
from creor.intel.problems import TextChange, compare, problems_in
from creor.intel.rpc import Unavailable
from creor.intel.server import LanguageServer
from creor.intel.servers import NoServer, command_for, no_server_for
from creor.intel.service import MAX_TEXT_CHARS, Intel
from creor.intel.users import is_import, module_name
from creor.protocol.base import describe_error
from creor.protocol.changes import ChangeSet, Content
from creor.protocol.checks import Check, Problem
from creor.util.text import plural

MAX_CHANGED = 50
MAX_USERS = 50
TOO_MANY = f"a check takes {MAX_CHANGED} changed files"
_logger = logging.getLogger(__name__)


@dataclass
class Findings:
    new: list[Problem] = field(default_factory=list)
    fixed: int = 0
    any_checked: bool = False
    unchecked: dict[str, list[str]] = field(default_factory=dict)  # by cause: the files
    unserved: list[Path] = field(default_factory=list)  # no server of Creor's is for these
    lasting_causes: set[str] = field(default_factory=set)

    def skip(self, cause: str, *names: str) -> None:
        self.unchecked.setdefault(cause, []).extend(names)

    def skip_unserved(self, cause: str, path: Path, name: str) -> None:
        self.skip(cause, name)
        self.unserved.append(path)
        self.lasting_causes.add(cause)

    def check(self) -> Check | None:
        """None where there was no code to check."""
        gaps = [
            f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}, as {cause}"
            for cause, names in self.unchecked.items()
        ]
        if not (gaps or self.any_checked or self.new):
            return None
        return Check.of(self.new, self.fixed, gaps, any_checked=self.any_checked)


def text_of(content: Content | None) -> str | None:
    return content.text if content else None


def edits_in(changes: ChangeSet) -> dict[Path, TextChange]:
    edits = {}
    for change in changes:
        before, after = text_of(change.before), text_of(change.after)
        if change.moved_from:
            edits[change.moved_from], before = TextChange(before, None), None
        edits[change.path] = TextChange(before, after)
    return edits


def is_code(intel: Intel, path: Path) -> bool:
    return bool(intel.language_of(path)) or path.suffix.lower() in OTHER_CODE


async def check_edits(intel: Intel, edits: Mapping[Path, TextChange], *, landed: bool) -> Findings:
    findings, name_of = Findings(), intel.workspace.display
    by_server: defaultdict[str, dict[Path, TextChange]] = defaultdict(dict)
    for path, edit in edits.items():
        if edit.before == edit.after or not (is_code(intel, path) and intel.may_read(path)):
            continue
        if not path.is_relative_to(intel.workspace.root):
            findings.skip("it is outside the workspace", name_of(path))
        elif max(len(edit.before or ""), len(edit.after or "")) > MAX_TEXT_CHARS:
            findings.skip(f"it is over {MAX_TEXT_CHARS:,} characters", name_of(path))
        elif sum(map(len, by_server.values())) == MAX_CHANGED:
            findings.skip(TOO_MANY, name_of(path))
        elif language := intel.language_of(path):
            by_server[language.server][path] = edit
        else:
            findings.skip_unserved(str(no_server_for(path)), path, name_of(path))
    await asyncio.gather(
        *(_Comparison(intel, each, findings, landed).run() for each in by_server.values())
    )
    return findings


def _is_about_import(problem: Problem) -> bool:
    return is_import(problem.source_line) or "import" in problem.message


class _Comparison:
    """Of one language's files."""

    def __init__(
        self, intel: Intel, edits: dict[Path, TextChange], findings: Findings, landed: bool
    ) -> None:
        self._intel, self._findings, self._landed = intel, findings, landed
        self._name_of, self._root = intel.workspace.display, intel.workspace.root
        language = intel.language_of(next(iter(edits)))
        assert language
        self._language: Language = language
        self._edits = edits
        self._named = {self._name_of(path): edit for path, edit in edits.items()}
        self._others: dict[Path, str] = {}  # unsaved buffers, and the users

    async def run(self) -> None:
        """A check that fails must cost the turn nothing."""
        try:
            await self._run()
        except Exception as error:
            _logger.exception("A check failed")
            self._findings.skip(f"the check failed ({describe_error(error)})", *self._named)

    async def _run(self) -> None:
        by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in await asyncio.to_thread(self._gather):
            by_folder[self._language.folder_for(path, self._root)].append(path)
        for folder, paths in by_folder.items():
            try:
                async with self._intel.server(self._language, folder, self._named) as server:
                    await self._compare(server, paths)
            except Unavailable as error:
                self._findings.skip(str(error), *map(self._name_of, paths))

    def _gather(self) -> list[Path]:
        """The files to check."""
        intel, language, changed = self._intel, self._language, []
        for path in self._edits:
            try:
                command_for(language, language.folder_for(path, self._root), intel.gate)
                changed.append(path)
            except NoServer as error:
                self._findings.skip_unserved(str(error), path, self._name_of(path))
        if not changed:
            return []
        self._others = intel.unsaved(language)
        typed = {self._name_of(path): text for path, text in self._others.items()}
        names = intel.users(language).of(self._named, typed, MAX_USERS)
        users = [path for name in names if intel.may_read(path := self._root / name)]
        if rest := users[MAX_USERS:]:
            cause = f"a check takes the {plural(MAX_USERS, 'file')} likeliest to be affected"
            self._findings.skip(cause, *map(self._name_of, rest))
        texts = {path: text for path in users[:MAX_USERS] if (text := intel.text(path))}
        self._others |= texts
        return [*changed, *texts]

    async def _compare(self, server: LanguageServer, paths: list[Path]) -> None:
        new = await self._problems(server, paths, is_after=True)
        # Most changes leave their files clean, and then the old side matters only for "fixes".
        troubled = {problem.path for problem in new}
        again = [
            path
            for path in paths
            if not self._landed or self._name_of(path) in troubled or (new and path in self._edits)
        ]
        old = await self._problems(server, again, is_after=False) if again else []
        # A server may look for modules on disk alone, where one side's are not.
        if self._landed:
            old = self._without_imports(old, [n for n, e in self._named.items() if e.after is None])
        came, went = compare(old, new, self._named)
        if not self._landed:
            unborn = [name for name, edit in self._named.items() if edit.before is None]
            if len(certain := self._without_imports(came, unborn)) < len(came):
                cause = "it does not exist until you accept"
                self._findings.skip(cause, *(f"the use of {name}" for name in unborn))
            came = certain
            gone = {name for name, edit in self._named.items() if edit.after is None}
            self._findings.fixed += sum(problem.path not in gone for problem in went)
        # A moved file's old side may not have found its imports, which hides its old problems.
        old_texts = {edit.before for edit in self._named.values() if edit.after is None}
        moved = {n for n, e in self._named.items() if e.before is None and e.after in old_texts}
        self._findings.new += [p for p in came if p.path not in moved or _is_about_import(p)]

    async def _problems(
        self, server: LanguageServer, paths: list[Path], *, is_after: bool
    ) -> list[Problem]:
        texts, absent = dict(self._others), set()
        for path, edit in self._edits.items():
            text = edit.after if is_after else edit.before
            if text is None:
                absent.add(path)
            # An empty document hides a file that is on disk, and is not on this side.
            if text is not None or is_after != self._landed:
                texts[path] = text or ""
        asked = [path for path in paths if path not in absent]
        found = await server.diagnose(asked, texts)
        if is_after:
            if passed_over := [self._name_of(path) for path in asked if path not in found]:
                self._findings.skip(server.passes_over, *passed_over)
            self._findings.any_checked |= bool(found) or not asked
        return [
            problem
            for path, each in found.items()
            for problem in problems_in(
                self._name_of(path), texts[path], each, server.units, "warning"
            )
        ]

    @staticmethod
    def _without_imports(problems: list[Problem], files: list[str]) -> list[Problem]:
        """Without those that may only say that one of the files was not found."""
        modules = {module_name(name) for name in files}
        return [
            problem
            for problem in problems
            if not _is_about_import(problem)
            or modules.isdisjoint(re.findall(r"[\w-]+", problem.message))
        ]
