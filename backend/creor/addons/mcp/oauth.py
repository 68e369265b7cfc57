"""Signs in to a remote MCP server.

The tokens are stored in Creor's state folder, where commands cannot reach them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from mcp.client import oauth

from creor.addons.mcp.base import McpServerSpec
from creor.addons.mcp.variables import expanded_settings
from creor.protocol.base import CreorError


def auth_for(server: McpServerSpec, authorization_handler: Any = None) -> oauth.UserAuth | None:
    """Return the OAuth authentication for a server's requests, or None if it uses none.

    Without a handler this never opens a browser: a request that needs a sign-in raises instead.
    """
    settings = expanded_settings(server)
    if not settings.url or settings.oauth is False:
        return None
    if any(header.lower() == "authorization" for header in settings.headers):
        return None  # The user supplies the credentials.

    options = settings.oauth if isinstance(settings.oauth, dict) else {}
    client = None
    if "client_id" in options:
        client = oauth.RegisteredClient(
            issuer=options.get("issuer", ""),
            client_id=options["client_id"],
            client_secret=options.get("client_secret"),
        )
    scopes = options["scope"].split() if "scope" in options else None
    app = oauth.OAuthApp(
        "Creor",
        store=oauth.FileOAuthStore(server.home.state / "oauth", encryption_key=None),
        redirect_uri=options.get("redirect_uri"),
        authorization_handler=authorization_handler,
        server_settings={settings.url: oauth.ServerSettings(client=client, scopes=scopes)},
    )
    return app.auth(settings.url, user_id="local")


async def sign_in(server: McpServerSpec, show_url: Callable[[str], None]) -> None:
    """Show the user the server's sign-in page, and wait until they have signed in."""

    async def open_url(url: str) -> None:
        show_url(url)

    auth = auth_for(server, partial(oauth.authorize_in_browser, open_url=open_url))
    if auth is None:
        raise CreorError(f"{server.name} is not set up for signing in.")
    try:
        await auth.authorize()
    except oauth.OAuthError as error:
        raise CreorError(f"The sign-in to {server.name} failed: {error}") from error
