"""Says which language server handles which file, and how that server is started."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from creor.config.layers import Config
from creor.intel.server_programs import AS_NODE, find_gopls, find_jdtls, find_ty, find_typescript
from creor.protocol.checks import Installer
from creor.sandbox.programs import find_program

# A finder takes the server's folder and the workspace's root. It returns the command that starts
# the server, or None if the server is not installed.
CommandFinder = Callable[[Path, Path], list[str] | None]


@dataclass(frozen=True)
class Language:
    """A language server, with the files that it handles and what Creor must know of its ways."""

    server: str
    # This maps a file suffix to LSP's name for the language.
    ids: dict[str, str]
    find: CommandFinder = field(compare=False)
    # The server runs in the nearest folder that holds one of these.
    root_markers: tuple[str, ...] = ()
    runs_project_code: bool = True
    initialization: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    enabled: bool = True
    knows_closed_files: bool = True
    # The server always reports an error for this text, unless its settings exclude the file.
    error_probe: str = ""
    # This tells the user how to install the server. It is an order, without a capital or a stop.
    how_to_get: str = ""
    # Creor may offer to run this. It must need no root, and must not change the project.
    install_command: str = ""
    # The server reads the files in its folder that match these patterns only when it starts.
    restarts_on: tuple[str, ...] = ()
    interpreter: Path | None = None  # This is the Python that the user has chosen in the editor.

    def id_of(self, path: Path) -> str | None:
        return self.ids.get(path.suffix.lower())

    def installer(self, root: Path) -> Installer | None:
        """Return the command that installs this server, if the program that it runs is there."""
        if self.install_command and find_program(self.install_command.split()[0], root):
            return Installer(server=self.server, command=self.install_command)
        return None

    def folder_for(self, path: Path, root: Path) -> Path:
        """Return the folder that the server for this file runs in."""
        for folder in path.parents:
            if not folder.is_relative_to(root):
                break
            if any(os.path.exists(folder / marker) for marker in self.root_markers):
                return folder
        return root


def _first_on_path(*commands: str) -> CommandFinder:
    """Make a finder that takes the first of these commands whose program is on the PATH."""

    def find(folder: Path, root: Path) -> list[str] | None:
        for command in commands:
            name, *arguments = command.split()
            if program := find_program(name, root):
                return [program, *arguments]
        return None

    return find


def _ids_by_suffix(**suffixes_by_id: str) -> dict[str, str]:
    """Turn `python="py pyi"` into `{".py": "python", ".pyi": "python"}`."""
    return {
        f".{suffix}": language_id
        for language_id, suffixes in suffixes_by_id.items()
        for suffix in suffixes.split()
    }


PYTHON_IDS = _ids_by_suffix(python="py pyi pyw")
JAVASCRIPT_IDS = _ids_by_suffix(
    typescript="ts mts cts",
    typescriptreact="tsx",
    javascript="js mjs cjs",
    javascriptreact="jsx",
)
_INSTALL_GOPLS = "go install golang.org/x/tools/gopls@latest"
_INSTALL_RUST_ANALYZER = "rustup component add rust-analyzer rust-src"
# The server may not write in the project, and it has no network to download anything with.
_JAVA_SETTINGS = {
    "java": {
        "autobuild": {"enabled": False},
        "import": {
            "generatesMetadataFilesAtProjectRoot": False,
            "gradle": {"offline": {"enabled": True}},
            "maven": {"offline": {"enabled": True}},
        },
    }
}

BUILT_IN = (
    Language(
        server="ty",
        ids=PYTHON_IDS,
        find=find_ty,
        root_markers=(
            "pyproject.toml",
            "ty.toml",
            "setup.py",
            ".venv/pyvenv.cfg",
            "venv/pyvenv.cfg",
        ),
        error_probe="\n)\n",
        runs_project_code=False,
        initialization={"untrustedWorkspace": True, "logLevel": "error"},
    ),
    Language(
        server="typescript",
        ids=JAVASCRIPT_IDS,
        find=find_typescript,
        how_to_get="run `npm install --save-dev typescript`",
        environment=AS_NODE,
        root_markers=("node_modules/typescript",),
        initialization={"disableAutomaticTypingAcquisition": True},
    ),
    Language(
        server="gopls",
        ids=_ids_by_suffix(go="go"),
        find=find_gopls,
        how_to_get=f"run `{_INSTALL_GOPLS}`",
        install_command=_INSTALL_GOPLS,
        root_markers=("go.mod",),
        initialization={"pullDiagnostics": True},
    ),
    Language(
        server="rust-analyzer",
        ids=_ids_by_suffix(rust="rs"),
        find=_first_on_path("rust-analyzer"),
        how_to_get=f"run `{_INSTALL_RUST_ANALYZER}`",
        install_command=_INSTALL_RUST_ANALYZER,
        root_markers=("Cargo.lock",),
        environment={"CARGO_NET_OFFLINE": "true"},  # Cargo would wait for a network in vain.
        initialization={"checkOnSave": False},  # Creor runs `cargo check` itself.
    ),
    Language(
        server="clangd",
        ids=_ids_by_suffix(c="c h", cpp="cc cpp cxx hh hpp hxx"),
        find=_first_on_path("clangd --use-dirty-headers --background-index=false --log=error"),
        how_to_get="install the package clangd, or llvm in Homebrew",
        knows_closed_files=False,  # It would write its index of them into the project.
        runs_project_code=False,
    ),
    Language(
        server="jdtls",
        ids=_ids_by_suffix(java="java"),
        find=find_jdtls,
        how_to_get="install jdtls from Homebrew or conda-forge",
        initialization={"settings": _JAVA_SETTINGS},
    ),
    Language(
        server="zls",
        ids=_ids_by_suffix(zig="zig"),
        find=_first_on_path("zls"),
        how_to_get="put the zls that matches your Zig on the PATH",
        root_markers=("build.zig",),
    ),
    Language(
        server="dart",
        ids=_ids_by_suffix(dart="dart"),
        find=_first_on_path("dart language-server"),
        how_to_get="install the Dart SDK",
        root_markers=("pubspec.yaml",),
    ),
    Language(
        server="ruby-lsp",
        ids=_ids_by_suffix(ruby="rb"),
        find=_first_on_path("ruby-lsp"),
        how_to_get="run `gem install ruby-lsp`",
        root_markers=("Gemfile",),
    ),
    Language(
        server="lua",
        ids=_ids_by_suffix(lua="lua"),
        find=_first_on_path("lua-language-server"),
        how_to_get="install lua-language-server",
    ),
    Language(
        server="sourcekit",
        ids=_ids_by_suffix(swift="swift"),
        find=_first_on_path("sourcekit-lsp"),
        how_to_get="install Xcode or a Swift toolchain",
        root_markers=("Package.swift",),
    ),
)

# These files are code, but no built-in server handles them. A check must say that it left them
# out, because silence could be taken for "no problems".
OTHER_CODE_SUFFIXES = frozenset(
    _ids_by_suffix(
        programs="kt kts cs fs vb php scala groovy clj ex exs erl hs ml jl r pl pm m mm cu nim elm",
        web="vue svelte astro css scss less",
    )
)


def languages(config: Config) -> list[Language]:
    """Return all languages in order of precedence: those in creor.json, then the built-in ones.

    An entry with the name of a built-in server changes that server. Disabled servers come last.
    """
    built_in = {language.server: language for language in BUILT_IN}
    configured = []
    for name, entry in config.language_servers.items():
        base = built_in.pop(name, None)
        if not base:
            base = Language(server=name, ids={}, find=_first_on_path())
        if entry.command:
            base = replace(
                base,
                find=_configured_command(entry.command),
                initialization={},
                environment={},
                how_to_get="",
                install_command="",
                runs_project_code=True,
            )
        ids = _configured_ids(entry.extensions, entry.language_id)
        language = replace(
            base,
            ids=ids or base.ids,
            runs_project_code=base.runs_project_code and entry.runs_project_code is not False,
            initialization=base.initialization | entry.initialization,
            settings=entry.settings,
            environment=base.environment | entry.environment,
            enabled=entry.enabled,
        )
        configured.append(language)
    return sorted([*configured, *built_in.values()], key=lambda language: not language.enabled)


def _configured_command(command: list[str]) -> CommandFinder:
    def find(folder: Path, root: Path) -> list[str] | None:
        name = os.path.expanduser(command[0])
        has_folder = os.path.basename(name) != name
        program = shutil.which(root / name) if has_folder else find_program(name, root)
        if not program:
            return None
        return [str(program), *command[1:]]

    return find


def _configured_ids(extensions: list[str], language_id: str | None) -> dict[str, str]:
    suffixes = ["." + extension.lower().lstrip("*.") for extension in extensions]
    return {suffix: language_id or _default_language_id(suffix) for suffix in suffixes}


def _default_language_id(suffix: str) -> str:
    for language in BUILT_IN:
        if suffix in language.ids:
            return language.ids[suffix]
    return suffix.removeprefix(".")
