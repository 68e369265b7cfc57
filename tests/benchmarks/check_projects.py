"""The real projects that check_accuracy.py edits, and the checker that judges each of them."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import seeded_edits
from seeded_edits import Mutation


class RealProject(NamedTuple):
    title: str
    download: Callable[[Path], Path]  # This takes an empty folder, and returns the project in it.
    sources: str  # The files that match this pattern are edited.
    mutations: dict[str, Mutation]
    program: str  # The folder of this program goes on the PATH.
    oracle: str  # This shell command checks the whole project.


def _run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def _pip_download(folder: Path, *arguments: str) -> Path:
    _run(folder, sys.executable, "-m", "pip", "download", "--no-deps", *arguments)
    return next(folder.iterdir())


def _npm_download(package: str, target: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _run(folder, "npm", "pack", package)
        _run(folder, "tar", "xf", next(folder.iterdir()))
        shutil.copytree(folder / "package", target)


def _debian_download(folder: Path, package: str) -> None:
    _run(folder, "apt-get", "download", package)
    _run(folder, "dpkg", "--extract", next(folder.iterdir()), ".")


def _rich(folder: Path) -> Path:
    shutil.unpack_archive(_pip_download(folder, "rich==13.9.4"), folder / "rich", "zip")
    (folder / "rich/pyproject.toml").write_text(
        '[project]\nname = "rich"\nrequires-python = ">=3.11"\n'
    )
    return folder / "rich"


def _rxjs(folder: Path) -> Path:
    root = folder / "rxjs"
    _npm_download("rxjs@7.8.1", root)
    shutil.rmtree(root / "dist")
    _npm_download("typescript@5.9.3", root / "node_modules/typescript")
    _npm_download("tslib@2.8.1", root / "node_modules/tslib")
    (root / ".gitignore").write_text("node_modules\n")
    return root


def _go_cmp(folder: Path) -> Path:
    _debian_download(folder, "golang-github-google-go-cmp-dev")
    return folder / "usr/share/gocode/src/github.com/google/go-cmp"


def _regex_syntax(folder: Path) -> Path:
    _debian_download(folder, "librust-regex-syntax-dev")
    root = next(folder.glob("usr/share/cargo/registry/regex-syntax-*"))
    _run(root, "cargo", "generate-lockfile", "--offline")
    return root


def _brotli(folder: Path) -> Path:
    _run(folder, "tar", "xf", _pip_download(folder, "--no-binary", "brotli", "brotli==1.1.0"))
    root = next(folder.glob("*/c"))
    (root / "compile_flags.txt").write_text("-xc\n-Iinclude\n")
    return root


TY = Path(sys.executable).with_name("ty")
PROJECTS = {
    "python": RealProject(
        "Python: rich",
        _rich,
        sources="rich/*.py",
        mutations=seeded_edits.PYTHON,
        program="python3",
        oracle=f"'{TY}' check --output-format concise",
    ),
    "typescript": RealProject(
        "TypeScript: RxJS",
        _rxjs,
        sources="src/internal/**/*.ts",
        mutations=seeded_edits.TYPESCRIPT,
        program="node",
        oracle="node node_modules/typescript/lib/tsc.js --incremental false --pretty false",
    ),
    "go": RealProject(
        "Go: go-cmp",
        _go_cmp,
        sources="cmp/**/*.go",
        mutations=seeded_edits.GO,
        program="gopls",
        oracle="go vet ./...",
    ),
    "rust": RealProject(
        "Rust: regex-syntax",
        _regex_syntax,
        sources="src/**/*.rs",
        mutations=seeded_edits.RUST,
        program="rust-analyzer",
        oracle="cargo check --offline --lib --tests --message-format short 2>&1 | grep error",
    ),
    "c": RealProject(
        "C: Brotli",
        _brotli,
        sources="*/*.[ch]",
        mutations=seeded_edits.C,
        program="clangd",
        oracle="gcc -fsyntax-only -Iinclude */*.c 2>&1 | grep -E 'error|warning'",
    ),
}
