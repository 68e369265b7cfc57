"""What an @-mention that is being typed could name."""

import asyncio
from collections.abc import Iterable
from itertools import islice
from posixpath import dirname

from creor.agent.state.project import Project
from creor.config.places import Places
from creor.gate.verdicts import Gate
from creor.intel.navigation import workspace_symbols
from creor.intel.service import Intel
from creor.lsp.rpc import wire
from creor.protocol.settings import Settings
from creor.workspace.index.fuzzy import best_matches

_OFFERED = 8


class MentionRequests:
    def __init__(self, project: Project) -> None:
        self._project = project

    async def find_files(self, params: wire.FindFilesParams) -> wire.FoundFiles:
        def find() -> list[str]:
            names = set(self._project.intelligence.inventory.files())
            names |= _folders_of(names) if params.folders else set()
            root, gate = self._project.root, self._gate()
            ranked = best_matches(params.query, names)
            shown = (n for n in ranked if gate.paths.access((root / n).as_posix())[0] != "hidden")
            return list(islice(shown, _OFFERED))

        return wire.FoundFiles(paths=await asyncio.to_thread(find))

    async def find_symbols(self, params: wire.FindFilesParams) -> wire.FoundSymbols:
        workspace, intel = self._project.workspace, Intel(self._project.intelligence, self._gate())
        places, _ = await workspace_symbols(intel, params.query)
        own = (
            p for p in places if p.path.is_relative_to(workspace.root) and intel.may_read(p.path)
        )
        return wire.FoundSymbols(
            symbols=[
                wire.FoundSymbol(path=workspace.display(each.path), name=each.label.split()[-1])
                for each in islice(own, _OFFERED)
            ]
        )

    def _gate(self) -> Gate:
        project = self._project
        return Gate(Places(project.root, project.home), project.config(), Settings())


def _folders_of(names: Iterable[str]) -> set[str]:
    folders, level = set[str](), set(names)
    while level := set(map(dirname, level)) - {""}:
        folders |= level
    return {f"{folder}/" for folder in folders}
