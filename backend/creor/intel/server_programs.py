"""Finds the programs of the language servers that are not simply on the PATH."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from creor.sandbox.programs import find_program, program_in
from creor.util.links import real_path

# This makes VS Code's own program act as Node. Node itself ignores it.
AS_NODE = {"ELECTRON_RUN_AS_NODE": "1"}
TSSERVER_SCRIPT = "tsserver.js"


def find_ty(folder: Path, root: Path) -> list[str] | None:
    with suppress(FileNotFoundError):
        return [_bundled_ty(), "server"]
    return None


@cache
def _bundled_ty() -> str:
    from ty import find_ty_bin  # This import waits, to keep start-up fast.

    return find_ty_bin()


def find_gopls(folder: Path, root: Path) -> list[str] | None:
    """Look on the PATH, and then where `go install` puts programs, which is often not on it."""
    go_path = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    installed = os.environ.get("GOBIN") or Path(go_path, "bin")
    program = find_program("gopls", root)
    # A command could have put a program into the workspace.
    if not program and not real_path(installed).is_relative_to(root):
        program = program_in("gopls", installed)
    return [program] if program else None


def find_jdtls(folder: Path, root: Path) -> list[str] | None:
    program = find_program("jdtls", root)
    if not program:
        return None
    # By default it would share its data with the user's editor, and write beside its own program.
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    data = caches / "jdtls-for-creor" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    return [
        program,
        "--jvm-arg=-Djava.import.generatesMetadataFilesAtProjectRoot=false",
        *("-data", str(data / "workspace")),
        *("-configuration", str(data / "configuration")),
    ]


def find_node(root: Path) -> str | None:
    """Return Node from the PATH, or else the editor's."""
    return find_program("node", root) or os.environ.get("CREOR_NODE")


def find_node_package(name: str, folder: Path, root: Path) -> Path | None:
    """Return the nearest installed package of this name, from `folder` up to the root."""
    for parent in (folder, *folder.parents):
        package = parent / "node_modules" / name
        if parent.is_relative_to(root) and os.path.isdir(package):
            return package
    return None


def find_typescript(folder: Path, root: Path) -> list[str] | None:
    """Prefer the project's own TypeScript, then one on the PATH, and at last the editor's."""
    package = folder / "node_modules/typescript"
    scripts = folder / "node_modules/.bin"
    tsc = program_in("tsc", scripts)
    if tsc and _compiler_is_server(package):
        return [tsc, "--lsp", "--stdio"]
    if tsgo := program_in("tsgo", scripts):
        return [tsgo, "--lsp", "--stdio"]
    if wrapper := program_in("typescript-language-server", scripts):
        return [wrapper, "--stdio"]
    if command := _tsserver_in(package, root):
        return command

    if wrapper := find_program("typescript-language-server", root):
        return [wrapper, "--stdio"]
    if tsgo := find_program("tsgo", root):
        return [tsgo, "--lsp", "--stdio"]
    if tsc := find_program("tsc", root):
        global_package = Path(tsc).resolve().parent.parent
        if _compiler_is_server(global_package):
            return [tsc, "--lsp", "--stdio"]
        if command := _tsserver_in(global_package, root):
            return command
    if editor_package := os.environ.get("CREOR_TYPESCRIPT"):
        return _tsserver_in(Path(editor_package), root)
    return None


def _tsserver_in(package: Path, root: Path) -> list[str] | None:
    """Return the command of the server that comes with TypeScript up to version 6."""
    script = package / "lib" / TSSERVER_SCRIPT
    if os.path.isfile(script) and (node := find_node(root)):
        return [
            node,
            str(script),
            "--disableAutomaticTypingAcquisition",
            "--noGetErrOnBackgroundUpdate",
        ]
    return None


def _compiler_is_server(package: Path) -> bool:
    """Tell whether this is TypeScript 7 or later, whose compiler is also a language server."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((package / "package.json").read_bytes())
        return int(manifest["version"].split(".")[0]) >= 7
    return False
