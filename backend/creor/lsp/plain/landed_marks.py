"""Offers Keep and Undo on the edits that landed without a review, with nothing but standard LSP."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp

from creor.agent.state.project import Project
from creor.lsp.rpc import wire
from creor.lsp.rpc.commands import EditorCommand
from creor.lsp.rpc.connection import Connection
from creor.protocol import events
from creor.protocol.changes import Hunk
from creor.util.markdown import fenced
from creor.workspace.changes.diffs import hunk_text
from creor.workspace.files.positions import path_of

_PAUSE_SECONDS = 0.2
_MAX_TURNS = 20  # Only the latest turns get marks.


@dataclass(frozen=True)
class _LandedHunk:
    turn: str
    name: str
    hunk: Hunk

    @property
    def range(self) -> lsp.Range:
        first = self.hunk.new_start - 1
        line_count = max(len(self.hunk.added) + self.hunk.added_cut, 1)
        return lsp.Range(lsp.Position(first, 0), lsp.Position(first + line_count, 0))

    def touches(self, first_line: int, last_line: int) -> bool:
        return first_line < self.range.end.line and last_line >= self.range.start.line

    def commands(self) -> list[lsp.Command]:
        place = wire.TurnFileParams(turn=self.turn, path=self.name, hunk_id=self.hunk.id)
        arguments = [place.model_dump()]
        return [
            lsp.Command("Creor: Keep change", EditorCommand.KEEP, arguments=arguments),
            lsp.Command("Creor: Undo change", EditorCommand.TAKE_BACK, arguments=arguments),
        ]


class LandedMarks:
    """Follows the turns that have run in a folder since the editor started."""

    def __init__(self, connection: Connection, project: Project) -> None:
        self._connection = connection
        self._project = project
        self._turn_ids: list[str] = []
        self._hunks: dict[Path, list[_LandedHunk]] = {}
        self._updating: asyncio.Future[None] | None = None

    def follow(self, event: events.Event) -> None:
        match event:
            case events.TurnStart():
                self._turn_ids = [*self._turn_ids, event.turn][-_MAX_TURNS:]
            case events.TurnEnd():
                self.update_soon()

    def after_typing(self, uri: str) -> None:
        if self._hunks_in(uri):
            self.update_soon()

    def update_soon(self) -> None:
        self.close()
        if self._turn_ids:
            self._updating = self._connection.spawn(self._update())

    def close(self) -> None:
        if self._updating:
            self._updating.cancel()

    def code_lenses(self, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        hunks = self._hunks_in(params.text_document.uri)
        return [lsp.CodeLens(each.range, command) for each in hunks for command in each.commands()]

    def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        if params.context.only:
            return []
        for each in self._hunks_in(params.text_document.uri):
            if each.touches(params.range.start.line, params.range.end.line):
                return [
                    lsp.CodeAction(command.title, command=command) for command in each.commands()
                ]
        return []

    def hunk_at(self, params: lsp.HoverParams) -> tuple[str, lsp.Range] | None:
        for each in self._hunks_in(params.text_document.uri):
            if each.touches(params.position.line, params.position.line):
                return fenced(hunk_text(each.hunk), "diff"), each.range
        return None

    def _hunks_in(self, uri: str) -> list[_LandedHunk]:
        path = path_of(uri) if self._hunks else None
        return self._hunks.get(path, []) if path else []

    async def _update(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        hunks = await asyncio.to_thread(self._open_hunks)
        if hunks != self._hunks:
            self._hunks = hunks
            await self._connection.refresh_code_lenses()

    def _open_hunks(self) -> dict[Path, list[_LandedHunk]]:
        project = self._project
        found: dict[Path, list[_LandedHunk]] = {}
        for turn in project.journal.turns():
            if turn.id not in self._turn_ids:
                continue
            changes = project.changed_files.of_turn(turn)
            for file in changes.files:
                if file.path not in changes.changed_since:
                    hunks = [
                        _LandedHunk(turn.id, file.path, hunk)
                        for hunk in file.hunks
                        if hunk.id not in changes.accepted[file.path]
                    ]
                    found.setdefault(project.root / file.path, []).extend(hunks)
        return found
