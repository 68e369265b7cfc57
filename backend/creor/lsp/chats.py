"""The sessions that an editor has open, and the model that it chose for them."""

import asyncio
from contextlib import suppress
from itertools import islice

from creor.agent import controls
from creor.agent.permissions import Trust
from creor.agent.project import Project
from creor.agent.session import Options, Session
from creor.config.places import Places
from creor.gate.verdicts import Gate
from creor.lsp import wire
from creor.lsp.approvals import Approvals, SessionAsker
from creor.lsp.connection import Connection
from creor.lsp.documents import Documents
from creor.lsp.plain_view import PlainView
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.events import Event, Failure
from creor.protocol.host import Host
from creor.protocol.settings import DEFAULT_SANDBOX, MEANINGS, Settings
from creor.providers.base import ModelSetupError
from creor.providers.presets import PRESETS
from creor.providers.selection import ModelChoice, choose_endpoint
from creor.sessions.views import shown
from creor.workspace.fuzzy import best_matches

_MENTIONS = 8


class Chats:
    def __init__(
        self,
        connection: Connection,
        project: Project,
        documents: Documents,
        approvals: Approvals,
        client: wire.ClientOptions,
    ) -> None:
        self._connection, self._project, self._client = connection, project, client
        self._documents, self._approvals = documents, approvals
        self._sessions: dict[str, Session] = {}
        self._views: dict[str, PlainView] = {}
        self._model = ModelChoice()

    def chat(self, arguments: wire.ChatArguments) -> dict[str, str]:
        session = self.session(arguments.session_id)
        if reply := controls.obey(arguments.prompt, self._project, session.permissions):
            if not self._client.events:
                self._connection.say(reply)
            return {"sessionId": session.log.id, "reply": reply}
        focus = self._documents.focus(arguments.uri, arguments.range) if arguments.uri else None
        self._connection.spawn(session.start(arguments.prompt, self._model, focus))
        return {"sessionId": session.log.id}

    def session(self, session_id: str | None) -> Session:
        if session_id in self._sessions:
            return self._sessions[session_id]
        stored = self._project.sessions
        log = stored.open(session_id) if session_id else stored.create()

        def send(event: Event) -> None:
            self._connection.tell("creor/event", wire.EventParams(session_id=log.id, event=event))

        view = self._views[log.id] = PlainView(self._connection)
        host = Host(
            send if self._client.events else view.show, SessionAsker(self._approvals, log.id)
        )
        options = Options(controls.resumed_settings(log), Trust(by_editor=self._client.trusted))
        session = self._sessions[log.id] = Session(self._project, log, host, options)
        return session

    def cancel(self, session_id: str | None) -> None:
        for each_id, session in self._sessions.items():
            if session_id in (None, each_id):
                session.cancel()

    def cancel_progress(self, token: int | str) -> None:
        for session_id, view in self._views.items():
            if view.progress and view.progress.token == token:
                self.cancel(session_id)

    async def configure(self, params: wire.ConfigureParams) -> wire.ModelStatus:
        self._model = ModelChoice(params.model or None, params.keys, params.base_urls)
        model = problem = None
        try:
            model = (await choose_endpoint(self._model, self._project.config())).name
        except CreorError as error:
            is_model = isinstance(error, ModelSetupError)
            problem = Failure(message=str(error), fix="model" if is_model else "config")
        providers = [
            wire.ProviderInfo(
                id=name,
                label=p.label,
                needs_key=bool(p.key_variable),
                default_model=p.default_model,
            )
            for name, p in PRESETS.items()
        ]
        return wire.ModelStatus(model=model, problem=problem, providers=providers)

    async def settings(self, params: wire.SettingsParams) -> wire.SessionSettings:
        session = self.session(params.session_id)
        if params.settings:
            session.permissions.change(params.settings)
        support = await self._project.sandbox_support()
        settings, configured = session.permissions.settings, DEFAULT_SANDBOX
        with suppress(ConfigError):  # the turn reports that
            configured = self._project.config().sandbox_mode
        return wire.SessionSettings(
            session_id=session.log.id,
            settings=settings,
            sandbox=settings.sandbox_in_force(configured),
            sandbox_problem=support.problem,
            meanings=MEANINGS,
        )

    async def grants(self, params: wire.GrantsParams) -> wire.Grants:
        session = self._sessions.get(params.session_id or "")
        left = controls.grants(
            self._project, session.permissions if session else None, params.revoke
        )
        return wire.Grants(
            grants=[
                wire.ListedGrant(id=each.id, scope=scope, tool=each.tool, text=each.describe())
                for scope, each in left
            ]
        )

    async def find_files(self, params: wire.FindFilesParams) -> wire.FoundFiles:
        def find() -> list[str]:
            project = self._project
            gate = Gate(Places(project.root, project.home), project.config(), Settings())
            ranked = best_matches(params.query, project.knowledge.inventory.files())
            offered = (
                n for n in ranked if gate.paths.access((project.root / n).as_posix())[0] != "hidden"
            )
            return list(islice(offered, _MENTIONS))

        return wire.FoundFiles(paths=await asyncio.to_thread(find))

    async def history(self, params: wire.SessionParams) -> wire.SessionHistory:
        def gather() -> wire.SessionHistory:
            project = self._project
            log = project.sessions.open(params.session_id)
            spoken = {prompt.turn for prompt in log.prompts()}
            return wire.SessionHistory(
                events=[event for record in log.records if (event := shown(record))],
                changes=[
                    project.history.changes(t) for t in project.journal.turns() if t.id in spoken
                ],
            )

        session = self._sessions.get(params.session_id)
        if session and not session.log.records:  # it has no file yet
            return wire.SessionHistory(events=[], changes=[])
        return await asyncio.to_thread(gather)

    async def close(self, params: wire.SessionParams) -> None:
        self._views.pop(params.session_id, None)
        if session := self._sessions.pop(params.session_id, None):
            await session.close()

    async def close_all(self) -> None:
        await asyncio.gather(*(session.close() for session in self._sessions.values()))
