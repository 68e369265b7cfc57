"""Signing in to a remote MCP server. The tokens lie in Creor's state, out of commands' reach."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mcp.client import oauth

from creor.addons.mcp.servers import McpServer
from creor.protocol.base import CreorError


def tokens_for(server: McpServer, handler: Any = None) -> oauth.UserAuth | None:
    """With no handler it never opens a browser: a server that wants a sign-in raises instead."""
    settings = server.settings
    has_own = any(name.lower() == "authorization" for name in settings.headers)
    if not settings.url or settings.oauth is False or has_own:
        return None
    given = settings.oauth if isinstance(settings.oauth, dict) else {}
    client = None
    if "client_id" in given:
        client = oauth.RegisteredClient(
            issuer=given.get("issuer", ""),
            client_id=given["client_id"],
            client_secret=given.get("client_secret"),
        )
    scopes = given["scope"].split() if "scope" in given else None
    app = oauth.OAuthApp(
        "Creor",
        store=oauth.FileOAuthStore(server.home.state / "oauth", encryption_key=None),
        redirect_uri=given.get("redirect_uri"),
        authorization_handler=handler,
        server_settings={settings.url: oauth.ServerSettings(client=client, scopes=scopes)},
    )
    return app.auth(settings.url, user_id="local")


async def sign_in(server: McpServer, show_url: Callable[[str], None]) -> None:
    async def open_url(url: str) -> None:
        show_url(url)

    tokens = tokens_for(server, partial(oauth.authorize_in_browser, open_url=open_url))
    if tokens is None:
        raise CreorError(f"{server.name} is not set up for signing in.")
    try:
        await tokens.authorize()
    except oauth.OAuthError as error:
        raise CreorError(f"The sign-in to {server.name} failed: {error}") from error
