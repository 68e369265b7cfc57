"""Answers a settings page: it lists the rules, grants, MCP servers and skills, and changes some."""

import asyncio
import shlex
from contextlib import suppress

from creor.agent.slash import mcp_status
from creor.agent.slash.registry import load_skills
from creor.agent.state.project import Project
from creor.config.adding import add_mcp_server
from creor.config.layers import FILE_NAMES, Config, Layer
from creor.config.schema import SERVER_NAME
from creor.config.trust import describe_request
from creor.lsp.handlers.chats import Chats
from creor.lsp.rpc import wire
from creor.protocol.base import ConfigError, CreorError
from creor.util.text import plural


class OverviewRequests:
    def __init__(self, project: Project, chats: Chats) -> None:
        self._project = project
        self._chats = chats

    async def describe(self, params: wire.OverviewParams) -> wire.Overview:
        project = self._project
        config = project.live_config.blank()
        servers = []
        skills = []
        with suppress(ConfigError):  # The page must still lead to the file that is broken.
            config = project.config()
            servers = self._servers(config)
            skills = await asyncio.to_thread(self._skills)
        grants = await self._chats.grants(wire.GrantsParams(session_id=params.session_id))
        trust = wire.TrustState(
            is_trusted=config.trusted,
            description=describe_request(config, project.consent.load()),
            digest=config.loosening_digest,
        )
        return wire.Overview(
            user_file=_describe_file(config.user),
            project_file=_describe_file(config.project),
            problem=project.live_config.problem,
            trust=trust,
            grants=grants.grants,
            servers=servers,
            skills=skills,
        )

    async def trust(self, params: wire.TrustParams) -> None:
        consent = self._project.consent
        if params.digest is None:
            await asyncio.to_thread(consent.revoke_trust)
            if permissions := self._chats.permissions_of(params.session_id):
                permissions.forget_trust()
            return
        config = self._project.config()
        if config.loosening_digest != params.digest:
            raise CreorError(f"{config.project.label} has just changed. Read what it permits now.")
        await asyncio.to_thread(consent.trust, config)

    async def add_server(self, params: wire.AddServerParams) -> None:
        """Add a server to the user's own creor.json."""
        config = self._project.config()
        if not SERVER_NAME.fullmatch(params.name):
            raise ConfigError("A server's name has up to 32 letters and digits, with `-` or `_`.")
        if params.name in config.user.settings.mcp:
            raise ConfigError(f"You already have a server named {params.name}.")
        server = _server_at(params.address.strip())
        await asyncio.to_thread(add_mcp_server, config.user, params.name, server)

    async def restart_server(self, params: wire.ServerParams) -> None:
        await mcp_status.restart_server(self._project, params.name)

    def _servers(self, config: Config) -> list[wire.ListedServer]:
        mcp_status.follow_settings(self._project)
        listed = {}
        for name, settings in (config.user.settings.mcp | config.project.settings.mcp).items():
            state = "waits for trust" if settings.enabled else "disabled"
            listed[name] = wire.ListedServer(name=name, state=state, detail="", can_restart=False)
        for name, server in self._project.mcp.by_name.items():
            is_connected = server.state == "connected"
            detail = plural(len(server.tools), "tool") if is_connected else server.problem
            listed[name] = wire.ListedServer(
                name=name, state=server.state, detail=detail, can_restart=True
            )
        return [listed[name] for name in sorted(listed)]

    def _skills(self) -> list[wire.ListedSkill]:
        listed = []
        for name, skill in load_skills(self._project).items():
            uri = skill.path.as_uri()
            listed.append(wire.ListedSkill(name=name, description=skill.description, uri=uri))
        return listed


def _describe_file(layer: Layer) -> wire.ListedConfigFile:
    existing = [path for name in FILE_NAMES if (path := layer.path.with_name(name)).exists()]
    rules = [
        wire.ListedRule(verdict=rule.verdict, scope=rule.scope)
        for rule in layer.settings.permissions
    ]
    path = existing[0] if existing else layer.path
    return wire.ListedConfigFile(uri=path.as_uri(), exists=bool(existing), rules=rules)


def _server_at(address: str) -> dict[str, object]:
    if address.lower().startswith(("http://", "https://")):
        return {"url": address}
    try:
        command = shlex.split(address)
    except ValueError as error:
        raise ConfigError(f"The command cannot be read. {error}.") from error
    if not command:
        raise ConfigError("Give the command that starts the server, or the server's URL.")
    return {"command": command}
