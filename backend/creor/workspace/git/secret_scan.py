"""Looks for keys and passwords with detect-secrets. A value is never reported or sent anywhere."""

import asyncio
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from creor.workspace.git.commit_content import Added

_SHOWN = 50
_LINE_CHARS = 4_000  # Some of the library's expressions take quadratic time.
_OVERLAP_CHARS = 200
_one_at_a_time = threading.Lock()  # The library's settings are global.


@dataclass(frozen=True)
class SecretFindings:
    lines: list[str]

    def __bool__(self) -> bool:
        return bool(self.lines)

    def text(self) -> str:
        shown = self.lines[:_SHOWN]
        if len(self.lines) > _SHOWN:
            shown.append(f"… and {len(self.lines) - _SHOWN:,} more")
        return "\n".join(shown)


async def scan(added: Added) -> SecretFindings:
    cancelled = threading.Event()
    try:
        return await asyncio.to_thread(_scan, added, cancelled)
    finally:
        cancelled.set()


def _scan(added: Added, cancelled: threading.Event) -> SecretFindings:
    # These imports are costly, and only a commit needs them.
    from detect_secrets.core.scan import scan_file
    from detect_secrets.settings import default_settings

    kinds: dict[tuple[str, int], set[str]] = {}
    with _one_at_a_time, default_settings() as settings, TemporaryDirectory() as folder:
        settings.disable_filters(
            "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
        )
        settings.disable_plugins("IPPublicDetector")
        for name, lines in added.items():
            if cancelled.is_set():
                break
            pieces = [
                (number, line[start : start + _LINE_CHARS + _OVERLAP_CHARS].replace("\r", " "))
                for number, line in lines
                for start in range(0, len(line), _LINE_CHARS)
            ]
            # The name tells the library the language, and which files to pass over.
            copy = Path(folder, os.path.basename(name)[-60:] or "file")
            copy.write_text("\n".join(text for _, text in pieces), "ascii", "replace")
            for found in scan_file(str(copy)):
                number = pieces[min(found.line_number, len(pieces)) - 1][0]
                kinds.setdefault((name, number), set()).add(found.type)
    findings = []
    for (name, number), types in sorted(kinds.items()):
        findings.append(f"{name}:{number}: {', '.join(sorted(types))}")
    return SecretFindings(findings)
