"""Implements the methods of the Agent Client Protocol. The SDK finds them by their names."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema

from creor import __version__
from creor.acp import editor_servers
from creor.acp.chat import INTERNAL_ERROR, AcpChat
from creor.acp.editor_servers import EditorServer
from creor.acp.prompts import PromptBlock
from creor.agent.state.project import Project
from creor.config.home import find_home
from creor.protocol.base import ConfigError, CreorError, describe_error
from creor.sessions.store import SessionStore

_INVALID_PARAMS = -32602


@contextmanager
def _as_request_errors() -> Iterator[None]:
    try:
        yield
    except (CreorError, OSError) as error:
        code = _INVALID_PARAMS if isinstance(error, ConfigError) else INTERNAL_ERROR
        raise RequestError(code, describe_error(error)) from error


def _checked_folder(cwd: str) -> Path:
    if not Path(cwd).is_absolute():
        raise ConfigError(f"cwd must be an absolute path, and `{cwd}` is not.")
    if not Path(cwd).is_dir():
        raise ConfigError(f"There is no folder {cwd}. Pass an existing folder as cwd.")
    return Path(cwd).resolve()


class CreorAgent:
    _client: Client  # The SDK passes this to `on_connect` before any request.

    def __init__(self) -> None:
        self._home = find_home()
        self._projects: dict[Path, Project] = {}
        self._chats: dict[str, AcpChat] = {}

    def on_connect(self, client: Client) -> None:
        self._client = client

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="creor", title="Creor", version=__version__),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
                ),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: list[EditorServer] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _as_request_errors():
            project = self._project(cwd)
            log = project.sessions.create()
            chat = AcpChat(self._client, project, log)
            self._chats[log.id] = chat
            chat.greet(editor_servers.add_to_project(project, mcp_servers or []))
            return schema.NewSessionResponse(session_id=log.id, modes=chat.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[EditorServer] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _as_request_errors():
            project = self._project(cwd)
            log = await asyncio.to_thread(project.sessions.open, session_id)
            await self.close_session(session_id)  # Another window may have added to its log.
            chat = AcpChat(self._client, project, log)
            self._chats[session_id] = chat
            await chat.replay()
            chat.greet(editor_servers.add_to_project(project, mcp_servers or []))
            return schema.LoadSessionResponse(modes=chat.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        def read_sessions(roots: list[Path]) -> list[schema.SessionInfo]:
            return [
                schema.SessionInfo(
                    session_id=summary.id,
                    cwd=cwd or str(root),
                    title=summary.title,
                    updated_at=summary.updated,
                )
                for root in roots
                for summary in SessionStore(self._home, root).listed()
            ]

        with _as_request_errors():
            if cwd:
                roots = [_checked_folder(cwd)]
            elif self._projects:
                roots = list(self._projects)
            else:
                roots = [Path.cwd().resolve()]
            sessions = await asyncio.to_thread(read_sessions, roots)
            return schema.ListSessionsResponse(sessions=sessions)

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        with _as_request_errors():
            self._chat(session_id).set_mode(mode_id)
            return schema.SetSessionModeResponse()

    async def prompt(
        self, session_id: str, prompt: list[PromptBlock], **_: Any
    ) -> schema.PromptResponse:
        with _as_request_errors():
            return schema.PromptResponse(stop_reason=await self._chat(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if chat := self._chats.get(session_id):
            chat.session.cancel()

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        if chat := self._chats.pop(session_id, None):
            await chat.close()
        return schema.CloseSessionResponse()

    async def shut_down(self) -> None:
        try:
            await asyncio.gather(*(chat.close() for chat in self._chats.values()))
        finally:
            await asyncio.gather(*(project.close() for project in self._projects.values()))

    def _project(self, cwd: str) -> Project:
        root = _checked_folder(cwd)
        if root not in self._projects:
            self._projects[root] = Project(root, self._home)
        return self._projects[root]

    def _chat(self, session_id: str) -> AcpChat:
        if session_id not in self._chats:
            raise ConfigError(f"There is no open session {session_id}. Load it, or begin one.")
        return self._chats[session_id]
