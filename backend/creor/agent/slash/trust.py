"""`/trust`, which shows what the project's creor.json would permit, and trusts it or stops that."""

import asyncio

from creor.agent.state.session_state import SessionState
from creor.config.trust import describe_request
from creor.protocol.base import ConfigError

_WORDS = ("", "yes", "no")


async def show_or_change(session: SessionState, words: str) -> str:
    word = words.lower()
    if word not in _WORDS:
        raise ConfigError("Use /trust to see what you would trust, then /trust yes or /trust no.")
    project = session.project
    config = project.config()
    if word == "no":
        await asyncio.to_thread(project.consent.revoke_trust)
        session.permissions.forget_trust()
        return "This folder is no longer trusted. Its creor.json can only make the rules stricter."
    request = describe_request(config, project.consent.load())
    if config.trusted:
        return f"This folder is trusted. To stop that, send /trust no.\n{request}".strip()
    if word == "yes":
        await asyncio.to_thread(project.consent.trust, config)
        return f"This folder is now trusted.\n{request}".strip()
    return f"This folder is not trusted. To trust it, send /trust yes.\n{request}".strip()
