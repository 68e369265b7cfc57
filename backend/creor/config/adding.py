"""Adds an MCP server to the user's creor.json, and leaves its comments and layout as they are."""

import json
from typing import Any

from creor.config.checking import check
from creor.config.layers import Layer
from creor.config.outline import outline
from creor.config.schema import ConfigFile, setting_named
from creor.protocol.base import ConfigError
from creor.protocol.decoding import decode
from creor.util.ids import new_id
from creor.util.links import real


def add_mcp_server(user: Layer, name: str, server: dict[str, Any]) -> None:
    path = real(user.path)
    content = decode(path.read_bytes() if path.exists() else b"")
    text, entry = content.text or "", f"{json.dumps(name)}: {json.dumps(server)},"
    newline = "\r\n" if "\r\n" in text else "\n"
    opened = [
        spot for spot in outline(text, 100) if text[spot.start] == "{" and len(spot.where) < 2
    ]
    inner = (spot for spot in opened if spot.where and setting_named(str(spot.where[0])) == "mcp")
    if table := next(inner, None):
        at, added = table.end, f"{newline}    {entry}"
    elif opened:
        at, added = opened[0].end, f'{newline}  "mcp": {{ {entry} }},'
    else:
        at, added = len(text), f'{newline * bool(text)}{{ "mcp": {{ {entry} }} }}{newline}'
    text = text[:at] + added + text[at:]
    if name in user.settings.mcp or not isinstance(check(text), ConfigFile):
        raise ConfigError(f"Add this under `mcp` in {user.path} yourself: {entry}")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{new_id()}")
    try:
        draft.touch(path.stat().st_mode if path.exists() else 0o600)
        draft.write_bytes(content.bom + text.encode(content.encoding))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
