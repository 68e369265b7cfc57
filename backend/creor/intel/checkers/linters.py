"""Says which linter a project has configured for a file, and how it is started."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from creor.config.layers import Config
from creor.intel.languages import JAVASCRIPT_IDS, PYTHON_IDS, Language
from creor.intel.server_programs import AS_NODE, find_node, find_node_package
from creor.sandbox.environment import find_virtual_environment
from creor.sandbox.programs import find_program, program_in


class Linter(NamedTuple):
    language: Language
    is_configured_in: Callable[[Path], bool]


def _find_ruff(folder: Path, root: Path) -> list[str] | None:
    program = None
    if environment := find_virtual_environment(root, folder):
        program = program_in("ruff", environment / "bin", environment / "Scripts")
    program = program or find_program("ruff", root)
    return [program, "server"] if program else None


def _configures_ruff(folder: Path) -> bool:
    if (folder / "ruff.toml").is_file() or (folder / ".ruff.toml").is_file():
        return True
    with suppress(OSError):
        return b"[tool.ruff" in (folder / "pyproject.toml").read_bytes()
    return False


def _find_eslint(folder: Path, root: Path) -> list[str] | None:
    node = find_node(root)
    if not node or not find_node_package("eslint", folder, root):
        return None
    # The script goes on the command line, because the sandbox may not show Creor's own files.
    script = resources.files("creor.intel.adapters") / "eslint_server.cjs"
    return [node, "--eval", script.read_text(encoding="utf-8")]


def _configures_eslint(folder: Path) -> bool:
    return any(folder.glob("eslint.config.*")) or any(folder.glob(".eslintrc*"))


LINTERS = (
    Linter(
        Language(
            server="ruff",
            ids=PYTHON_IDS,
            find=_find_ruff,
            how_to_get="run `pip install ruff`",
            initialization={"settings": {"showSyntaxErrors": False}},
        ),
        _configures_ruff,
    ),
    Linter(
        Language(
            server="eslint",
            ids=JAVASCRIPT_IDS,
            find=_find_eslint,
            how_to_get="run `npm install`",
            environment=AS_NODE,
            restarts_on=("eslint.config.*", ".eslintrc*"),
        ),
        _configures_eslint,
    ),
)


def enabled_linters(config: Config) -> list[Linter]:
    """Leave out the linters that creor.json switches off, or names as servers of its own."""
    entries = config.language_servers
    return [
        linter
        for linter in LINTERS
        if not (entry := entries.get(linter.language.server))
        or (entry.enabled and not entry.command)
    ]


def linters_for(path: Path, root: Path, config: Config) -> Iterator[tuple[Language, Path]]:
    """Yield each linter of a file, with the nearest folder that configures it."""
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]
    for linter in enabled_linters(config):
        if not linter.language.id_of(path):
            continue
        if folder := next(filter(linter.is_configured_in, folders), None):
            yield linter.language, folder
