"""`/grants`, which lists and revokes what the user has always allowed."""

import asyncio
from collections.abc import Awaitable, Collection

from creor.agent.state.permissions import Permissions
from creor.agent.state.project import Project
from creor.agent.state.session_state import SessionState
from creor.config.consent import Grant
from creor.protocol.approvals import Scope
from creor.protocol.base import ConfigError


def remaining_grants(
    project: Project, permissions: Permissions | None, revoke: Collection[str] = ()
) -> list[tuple[Scope, Grant]]:
    """Revoke the grants with these ids, and return the rest, each with how long it lasts.

    Revoking waits for a file lock, so do that from a worker thread.
    """
    if revoke:
        project.consent.revoke(revoke)
        if permissions:
            permissions.revoke(revoke)
    grants: list[tuple[Scope, Grant]] = []
    grants += [("project", grant) for grant in project.consent.load().grants]
    if permissions:
        grants += [("session", grant) for grant in permissions.session_grants()]
    return grants


def list_or_revoke(session: SessionState, words: str) -> Awaitable[str]:
    known_ids = [grant.id for _, grant in remaining_grants(session.project, session.permissions)]
    revoked = _ids_to_revoke(words.lower().split(), known_ids)
    return asyncio.to_thread(_revoke_and_describe, session, revoked)


def _revoke_and_describe(session: SessionState, revoked: list[str]) -> str:
    lines = [
        f"{grant.id}  {grant.tool}: {grant.describe()} (this {scope})"
        for scope, grant in remaining_grants(session.project, session.permissions, revoked)
    ]
    return "\n".join(lines) or "Nothing is remembered."


def _ids_to_revoke(words: list[str], known_ids: list[str]) -> list[str]:
    if not words:
        return []
    action, *ids = words
    if action == "revoke" and ids == ["all"]:
        return known_ids
    if action == "revoke" and ids and set(ids) <= set(known_ids):
        return ids
    raise ConfigError("Use /grants to list them, then /grants revoke ID, or all.")
