"""Decides which of Creor's environment variables an MCP server gets."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from creor.addons.mcp.base import McpServerSpec
from creor.config.schema import McpServerSettings
from creor.protocol.base import CreorError
from creor.util.variables import UnsetVariableError, expand_variables, variables_in

# A local server gets these, besides the basic ones that the SDK passes on, such as HOME and PATH.
_INHERITED_VARIABLES = (
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "PIP_CERT", "UV_NATIVE_TLS",
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "XDG_CURRENT_DESKTOP", "LANG", "LC_ALL", "TMPDIR",
)  # fmt: skip
_EDITOR_INPUT = re.compile(r"\$\{input:[^}]*\}")


def inherited_variables(server: McpServerSpec) -> dict[str, str]:
    """Return the variables through which a server finds the proxy, certificates and the screen."""
    names = [name for name in _INHERITED_VARIABLES if name not in server.hidden_variables]
    return {name: os.environ[name] for name in names if name in os.environ}


def expanded_settings(server: McpServerSpec) -> McpServerSettings:
    """Return a server's settings with each `${NAME}` and `${NAME:-default}` replaced."""
    settings = server.settings

    def expand_values(texts: dict[str, str]) -> dict[str, str]:
        return {name: _expand(text, server, {}) for name, text in texts.items()}

    environment = expand_values(settings.environment)
    changes: dict[str, object] = {
        "environment": environment,
        "headers": expand_values(settings.headers),
        "command": [_expand(word, server, environment) for word in settings.command],
        "args": [_expand(word, server, environment) for word in settings.args],
    }
    if settings.cwd:
        changes["cwd"] = _expand(settings.cwd, server, environment)
    if isinstance(settings.oauth, dict):
        changes["oauth"] = expand_values(settings.oauth)
    if settings.url:
        url = _expand(settings.url, server, {})
        if not url.startswith(("http://", "https://")):
            raise CreorError(f"{settings.url} does not give an http:// or https:// address")
        changes["url"] = url
    return settings.model_copy(update=changes)


def _expand(text: str, server: McpServerSpec, own_variables: Mapping[str, str]) -> str:
    """Expand one text. The server's own variables come before those of Creor's environment."""
    if editor_input := _EDITOR_INPUT.search(text):
        raise CreorError(
            f"only VS Code can fill in {editor_input[0]}. "
            "Put the value into an environment variable, and write ${NAME} instead"
        )
    folders = {"workspaceFolder": str(server.root), "userHome": str(Path.home())}
    values = {**os.environ, **folders, **own_variables}
    for name in variables_in(text):
        if name in server.hidden_variables and name not in own_variables:
            raise CreorError(f"{name} is a provider's key, and goes to no MCP server")
    try:
        return expand_variables(text, values)
    except UnsetVariableError as error:
        if _is_shell_script(text, server.settings):
            return text  # The variable may be the script's own, so the shell is left to expand it.
        raise CreorError(f"the variable {error.name} is not set") from error


def _is_shell_script(text: str, settings: McpServerSettings) -> bool:
    return ("-c", text) in pairwise([*settings.command, *settings.args])
