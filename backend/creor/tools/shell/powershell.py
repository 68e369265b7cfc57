import base64
import os
from pathlib import Path

from creor.protocol.base import CreorError
from creor.sandbox.programs import find_program
from creor.tools.shell.bash import Bash, BashParams
from creor.workspace.files.workspace import Workspace

_MAX_CHARS = 30_000
# Without this, the exit code would only tell whether the last command failed.
_ENDING = "\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 }) }"


class PowerShell(Bash):
    name = "powershell"
    description = "Run a PowerShell command, as `bash` runs a shell command."
    limits = (
        f"{_MAX_CHARS:,} characters. It needs `pwsh`. The rules of `bash` stand in for its own."
    )

    def text(self, params: BashParams) -> str:
        if isinstance(params.command, str):
            return params.command
        quoted = ("'" + word.translate(_DOUBLED) + "'" for word in params.command)
        return f"& {' '.join(quoted)}" if params.command else ""

    def variables(self, *, is_confined: bool) -> dict[str, str]:
        """It will not start without its folders, and cannot make them in the sandbox."""
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        usual = {"XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache"}
        places = {name: Path(os.environ.get(name) or Path.home() / usual[name]) for name in usual}
        missing = [name for name, place in places.items() if not (place / "powershell").is_dir()]
        return quiet | {name: f"/tmp/.{name.lower()}" for name in missing if is_confined}

    def argv(self, text: str, workspace: Workspace) -> list[str]:
        if not (program := find_program("pwsh", workspace.root)):
            raise CreorError("pwsh is not installed.")
        if len(text) > _MAX_CHARS:
            raise CreorError(f"The command is over {_MAX_CHARS:,} characters. Use a file.")
        encoded = base64.b64encode((text + _ENDING).encode("utf-16-le", "replace")).decode()
        flags = ["-NoLogo", "-NoProfile", "-NonInteractive", "-OutputFormat", "Text"]
        return [program, *flags, "-EncodedCommand", encoded]


# PowerShell takes typographic quotes for plain ones.
_DOUBLED = str.maketrans({quote: quote * 2 for quote in "'\u2018\u2019\u201a\u201b"})
