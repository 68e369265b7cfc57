"""Finds files and symbols by name: for an @-mention that is being typed, or a link in a reply."""

import asyncio
from collections.abc import Iterable
from itertools import islice
from posixpath import basename, dirname

from creor.agent.state.project import Project
from creor.config.places import SpecialPaths
from creor.gate.verdicts import Gate
from creor.intel.navigation import SymbolLocation, workspace_symbols
from creor.intel.search.chunks import qualified_name_at
from creor.intel.service import Intel
from creor.lsp.rpc import wire
from creor.protocol.settings import Settings
from creor.workspace.index.fuzzy import best_matches

_MAX_SUGGESTIONS = 8
_MAX_CANDIDATES = 50
_LINES_OF_AN_UNKNOWN_DEFINITION = 30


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
        best = list(islice(readable, _MAX_SUGGESTIONS))
        symbols = await asyncio.to_thread(lambda: [_describe_symbol(each, intel) for each in best])
        return wire.FoundSymbols(symbols=symbols)

    async def resolve_paths(self, params: wire.ResolvePathsParams) -> wire.ResolvedPaths:
        return wire.ResolvedPaths(paths=await asyncio.to_thread(self._ending_in, params.names))

    def _ending_in(self, names: list[str]) -> dict[str, list[str]]:
        by_file_name: dict[str, list[str]] = {}
        for name in names:
            by_file_name.setdefault(basename(name), []).append(name)
        found: dict[str, list[str]] = {}
        for path in self._project.intelligence.inventory.files():
            for name in by_file_name.get(basename(path), ()):
                if f"/{path}".endswith(f"/{name.removeprefix('./')}"):
                    found.setdefault(name, []).append(path)
        return {name: sorted(paths, key=len)[:_MAX_CANDIDATES] for name, paths in found.items()}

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


def _describe_symbol(symbol: SymbolLocation, intel: Intel) -> wire.FoundSymbol:
    """Several classes of one file may have a method of this name, so the name alone will not do."""
    path = intel.workspace.display(symbol.path)
    name = symbol.label.split()[-1]
    line = symbol.position["line"] + 1
    qualified_name = qualified_name_at(intel.text(symbol.path) or "", line, name)
    if qualified_name:
        mention = f"{path}#{qualified_name}"
    else:
        mention = f"{path}:{line}-{line + _LINES_OF_AN_UNKNOWN_DEFINITION}"
    return wire.FoundSymbol(
        path=path, name=name, line=line, label=qualified_name or name, mention=mention
    )


def _folders_of(names: Iterable[str]) -> set[str]:
    """Return every folder above these files, each ending in a slash."""
    folders: set[str] = set()
    level = set(names)
    while level := set(map(dirname, level)) - {""}:
        folders |= level
    return {f"{folder}/" for folder in folders}
