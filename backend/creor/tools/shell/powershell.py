"""The `powershell` tool, which runs a PowerShell command."""

import base64
import os
import sys
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program
from creor.tools.shell.bash import Bash, BashParams
from creor.workspace.files.workspace import Workspace

_MAX_COMMAND_CHARS = 30_000
# Without this line, the exit code would only tell whether the last command failed.
_PASS_ON_EXIT_CODE = "\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }"
# PowerShell treats typographic single quotes as plain ones, so they are escaped too.
_ESCAPED_QUOTES = str.maketrans({quote: quote * 2 for quote in "'\u2018\u2019\u201a\u201b"})
_XDG_DEFAULTS = {"XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache"}


class PowerShell(Bash):
    name = "powershell"
    description = "Run a PowerShell command, as `bash` runs a shell command."
    limits = (
        f"A command has up to {_MAX_COMMAND_CHARS:,} characters. It needs `pwsh`. "
        "Where it has no rules of its own, those of `bash` apply."
    )

    def command_text(self, params: BashParams) -> str:
        if isinstance(params.command, str):
            return params.command
        if not params.command:
            return ""
        quoted_words = [f"'{word.translate(_ESCAPED_QUOTES)}'" for word in params.command]
        return f"& {' '.join(quoted_words)}"

    def variables(self, *, is_confined: bool) -> dict[str, str]:
        variables = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        if not is_confined:
            return variables
        # PowerShell does not start without its data and cache folders. In the sandbox it cannot
        # create them in the home folder, so any that is missing goes to /tmp. On macOS that is
        # read-only, and the caches are not.
        writable = Path.home() / "Library/Caches" if sys.platform == "darwin" else "/tmp"
        for name, default in _XDG_DEFAULTS.items():
            folder = Path(os.environ.get(name) or Path.home() / default)
            if not (folder / "powershell").is_dir():
                variables[name] = f"{writable}/.{name.lower()}"
        return variables

    def argv(self, text: str, workspace: Workspace) -> list[str]:
        program = find_program("pwsh", workspace.root)
        if not program:
            raise CreorError("pwsh is not installed.")
        if len(text) > _MAX_COMMAND_CHARS:
            raise CreorError(
                f"The command is over {_MAX_COMMAND_CHARS:,} characters. "
                "Write it to a file, and run that."
            )
        script = text + _PASS_ON_EXIT_CODE
        encoded = base64.b64encode(script.encode("utf-16-le", "replace")).decode()
        flags = ["-NoLogo", "-NoProfile", "-NonInteractive", "-OutputFormat", "Text"]
        return [program, *flags, "-EncodedCommand", encoded]
