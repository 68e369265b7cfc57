"""Runs `creor sessions`."""

from datetime import datetime
from pathlib import Path

from creor.cli.terminal import json_line, printable
from creor.config.home import find_home
from creor.sessions.export import as_markdown
from creor.sessions.store import SessionStore


def current_sessions() -> SessionStore:
    return SessionStore(find_home(), Path.cwd().resolve())


def list_sessions(query: str, *, as_json: bool) -> None:
    for summary in current_sessions().listed(query):
        if as_json:
            print(json_line(summary))
            continue
        updated = datetime.fromisoformat(summary.updated).astimezone()
        row = f"{summary.id}  {updated:%Y-%m-%d %H:%M}  {summary.title}"
        if summary.match:
            row += f"  …{summary.match}…"
        print(printable(row))


def export(session_id: str) -> None:
    stored = current_sessions()
    markdown = as_markdown(stored.open(session_id), stored.title(session_id))
    print(printable(markdown), end="")
