"""Chooses and reads the other files that a check of some edits has to cover."""

import asyncio
from collections.abc import Collection, Mapping
from pathlib import Path

from creor.intel.findings import UNREADABLE_CAUSE, Findings
from creor.intel.importers import MAX_IMPORTERS
from creor.intel.languages import Language
from creor.intel.problems import TextChange
from creor.intel.python_interface import kept_interface
from creor.intel.rpc import ServerUnavailable
from creor.intel.service import Intel
from creor.util.text import plural


class AffectedFiles:
    """Serves one check in one language. What it has to leave out goes into `findings`."""

    def __init__(self, intel: Intel, language: Language, findings: Findings) -> None:
        self._intel = intel
        self._language = language
        self._findings = findings
        self._root = intel.workspace.root
        self._name_of = intel.workspace.display

    async def read(
        self,
        code_edits: Mapping[str, TextChange],
        *,
        edited: Collection[str],
        unsaved_texts: Mapping[Path, str],
    ) -> dict[Path, str]:
        """Return the texts of the files that `code_edits` may affect, less the `edited` ones."""
        if not code_edits:
            return {}
        new_names = await self._new_names_if_nothing_else_shows(code_edits)

        def choose_and_read() -> dict[Path, str]:
            names = self._importers(code_edits, new_names, unsaved_texts)
            return self._read_likeliest([name for name in names if name not in edited])

        return await asyncio.to_thread(choose_and_read)

    async def _new_names_if_nothing_else_shows(
        self, edits: Mapping[str, TextChange]
    ) -> set[str] | None:
        """Return the names that the edits add, or None if other files can see any other change.

        It is all or nothing, because one file's interface can depend on another's.
        """
        new_names: set[str] = set()
        for name, edit in edits.items():
            kept = await asyncio.to_thread(kept_interface, name, edit)
            if kept is None:
                return None
            if kept.may_change_inferred_return_types and await self._infers_return_types(name):
                return None
            new_names |= kept.new_names
        return new_names

    async def _infers_return_types(self, name: str) -> bool:
        path = self._root / name
        folder = self._language.folder_for(path, self._root)
        try:
            async with self._intel.use_server(self._language, folder) as server:
                return await server.infers_return_types(path.parent)
        except ServerUnavailable:
            return True  # The check itself tries the server again, and reports a failure.

    def _importers(
        self,
        edits: Mapping[str, TextChange],
        new_names: set[str] | None,
        unsaved_texts: Mapping[Path, str],
    ) -> list[str]:
        """Return the affected files, with the likeliest first. This blocks."""
        index = self._intel.intelligence.importer_index(self._language)
        unsaved = {self._name_of(path): text for path, text in unsaved_texts.items()}
        mentioning: list[str] = []
        if new_names is not None:
            # A new name matters only if some file lacked it, or has another that it now hides.
            mentioning = index.importers_that_mentioned(new_names, edits, unsaved)
            if not mentioning:
                return []
        importers = index.importers_of(edits, unsaved, MAX_IMPORTERS)
        return list(dict.fromkeys(mentioning + importers))

    def _read_likeliest(self, names: list[str]) -> dict[Path, str]:
        paths = [self._root / name for name in names]
        readable = [path for path in paths if self._intel.may_read(path)]
        if len(readable) < len(paths):
            self._findings.skip(UNREADABLE_CAUSE, "a file that may use the change")
        if left_out := readable[MAX_IMPORTERS:]:
            cause = f"a check takes the {plural(MAX_IMPORTERS, 'file')} likeliest to be affected"
            self._findings.skip(cause, *map(self._name_of, left_out))
        texts = {}
        for path in readable[:MAX_IMPORTERS]:
            text = self._intel.text(path)
            if text:
                texts[path] = text
            elif text is None and path.exists():
                self._findings.skip("it is not text, or is too long", self._name_of(path))
        return texts
