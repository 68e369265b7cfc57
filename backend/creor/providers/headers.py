"""Collects a provider's extra headers, from creor.json and from the vendors' own variables."""

import os
import re
from collections.abc import Mapping

from creor.providers.base import NoModelError
from creor.util.variables import UnsetVariableError, expand_variables, variables_in

# The vendors' SDKs send the value of each of these variables in the header beside it.
_HEADER_VARIABLES = {
    "anthropic": {"ANTHROPIC_WORKSPACE_ID": "anthropic-workspace-id"},
    "openai": {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"},
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LOOKS_SECRET = re.compile(r"auth|key|token|secret|cookie|password|credential", re.IGNORECASE)


def extra_headers(provider: str, configured: Mapping[str, str], *, has_key: bool) -> dict[str, str]:
    """Return the headers by their lower-case names. Those in creor.json come before variables."""
    headers = _from_vendor_variables(provider, has_key=has_key)
    for name, value in configured.items():
        try:
            headers[name] = expand_variables(value, os.environ)
        except UnsetVariableError as error:
            raise NoModelError(
                f"The header {name} of {provider} needs ${error.name}, which is not set. "
                f"Set it, or give a default as in ${{{error.name}:-value}}."
            ) from error
    checked = {}
    for name, value in headers.items():
        value = value.strip()
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise NoModelError(
                f"The header {name[:40]!r} of {provider} holds a line break, or another character "
                "that a header cannot have. Correct it."
            )
        if value:
            checked[name.lower()] = value
    return checked


def bearer_token_of(provider: str) -> str:
    """Return the token that Anthropic's SDK sends when it has no API key."""
    if provider != "anthropic":
        return ""
    return os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()


def secret_variables_in(headers: Mapping[str, str]) -> set[str]:
    """Return the variables that hold credentials. Others, such as USER, stay with commands."""
    secrets = set()
    for name, value in headers.items():
        for variable in variables_in(value):
            if _LOOKS_SECRET.search(f"{name} {variable}"):
                secrets.add(variable)
    return secrets


def _from_vendor_variables(provider: str, *, has_key: bool) -> dict[str, str]:
    headers = {}
    for variable, name in _HEADER_VARIABLES.get(provider, {}).items():
        headers[name] = os.environ.get(variable, "")
    token = bearer_token_of(provider)
    if token and not has_key:
        headers["Authorization"] = f"Bearer {token}"
    if provider == "anthropic":
        for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
            name, colon, value = line.partition(":")
            if colon:
                headers[name.strip()] = value
    return headers
