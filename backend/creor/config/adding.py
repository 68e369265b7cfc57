"""Adds an MCP server to the user's creor.json, and leaves its comments and layout as they are."""

import json
from pathlib import Path
from typing import Any

from creor.config.checking import check
from creor.config.layers import Layer
from creor.config.outline import outline
from creor.config.schema import ConfigFile, normalise_key
from creor.protocol.base import ConfigError
from creor.protocol.decoding import decode
from creor.util.ids import new_id
from creor.util.links import real_path


def add_mcp_server(user: Layer, name: str, server: dict[str, Any]) -> None:
    path = real_path(user.path)
    content = decode(path.read_bytes() if path.exists() else b"")
    entry = f"{json.dumps(name)}: {json.dumps(server)},"
    text = _insert_mcp_entry(content.text or "", entry)
    if name in user.settings.mcp or not isinstance(check(text), ConfigFile):
        raise ConfigError(
            "The server could not be added automatically."
            f" Add this under `mcp` in {user.path} yourself: {entry}"
        )
    _write_atomically(path, content.bom + text.encode(content.encoding))


def _insert_mcp_entry(text: str, entry: str) -> str:
    """Put an entry first in the `mcp` object, and create that object if it is missing."""
    newline = "\r\n" if "\r\n" in text else "\n"
    braces = [
        location
        for location in outline(text, max_depth=100)
        if text[location.start] == "{" and len(location.key_path) < 2
    ]
    for brace in braces:
        if brace.key_path and normalise_key(str(brace.key_path[0])) == "mcp":
            return _insert(text, brace.end, f"{newline}    {entry}")
    if braces:
        return _insert(text, braces[0].end, f'{newline}  "mcp": {{ {entry} }},')
    if text:
        text += newline
    return f'{text}{{ "mcp": {{ {entry} }} }}{newline}'


def _insert(text: str, offset: int, addition: str) -> str:
    return text[:offset] + addition + text[offset:]


def _write_atomically(path: Path, data: bytes) -> None:
    """Replace a file and keep its permissions. A new file is private to the user."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_suffix(f".{new_id()}")
    try:
        temporary.touch(path.stat().st_mode if path.exists() else 0o600)
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
