"""Suggests files and symbols for an @-mention that is being typed."""

import asyncio
from collections.abc import Iterable
from itertools import islice
from posixpath import dirname

from creor.agent.state.project import Project
from creor.config.places import SpecialPaths
from creor.gate.verdicts import Gate
from creor.intel.navigation import workspace_symbols
from creor.intel.service import Intel
from creor.lsp.rpc import wire
from creor.protocol.settings import Settings
from creor.workspace.index.fuzzy import best_matches

_MAX_SUGGESTIONS = 8


class MentionRequests:
    def __init__(self, project: Project) -> None:
        self._project = project

    async def find_files(self, params: wire.FindFilesParams) -> wire.FoundFiles:
        return wire.FoundFiles(paths=await asyncio.to_thread(self._matching_paths, params))

    async def find_symbols(self, params: wire.FindFilesParams) -> wire.FoundSymbols:
        workspace = self._project.workspace
        intel = Intel(self._project.intelligence, self._gate())
        matches, _ = await workspace_symbols(intel, params.query)
        readable = (
            match
            for match in matches
            if match.path.is_relative_to(workspace.root) and intel.may_read(match.path)
        )
        symbols = [
            wire.FoundSymbol(path=workspace.display(match.path), name=match.label.split()[-1])
            for match in islice(readable, _MAX_SUGGESTIONS)
        ]
        return wire.FoundSymbols(symbols=symbols)

    def _matching_paths(self, params: wire.FindFilesParams) -> list[str]:
        names = set(self._project.intelligence.inventory.files())
        if params.folders:
            names |= _folders_of(names)
        gate = self._gate()

        def is_visible(name: str) -> bool:
            access = gate.paths.access((self._project.root / name).as_posix())[0]
            return access != "hidden"

        ranked = best_matches(params.query, names)
        return list(islice(filter(is_visible, ranked), _MAX_SUGGESTIONS))

    def _gate(self) -> Gate:
        project = self._project
        return Gate(SpecialPaths(project.root, project.home), project.config(), Settings())


def _folders_of(names: Iterable[str]) -> set[str]:
    """Return every folder above these files, each ending in a slash."""
    folders: set[str] = set()
    level = set(names)
    while level := set(map(dirname, level)) - {""}:
        folders |= level
    return {f"{folder}/" for folder in folders}
