"""Runs `creor doctor`, which prints one line for each thing that Creor depends on."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from creor.cli.current_folder import current_config, current_gate, current_root
from creor.cli.doctor_servers import install_missing_servers, try_servers
from creor.cli.terminal import printable
from creor.config.home import find_home
from creor.config.layers import Config
from creor.gate.verdicts import Gate
from creor.intel.search import model_files
from creor.protocol.base import CreorError
from creor.protocol.settings import Settings
from creor.providers.selection import ModelChoice, ModelSelector
from creor.sandbox.programs import find_program
from creor.sandbox.support import find_support, why_no_private_view
from creor.workspace.index.search import find_ripgrep


class _Diagnosis(NamedTuple):
    level: Literal["ok", "note", "problem"]
    subject: str
    text: str


def report(*, install: bool) -> int:
    """Print the findings, and return the exit status: 1 if any of them is a problem."""
    root = current_root()
    if install:
        install_missing_servers(current_gate(Settings(), trust=False))
    findings = [*_check_setup(), *_check_sandbox(root), *_check_programs(root)]
    for finding in findings:
        print(printable(f"{finding.level:<8}{finding.subject:<9}{finding.text}"))
    has_problem = any(finding.level == "problem" for finding in findings)
    return 1 if has_problem else 0


def _check_setup() -> Iterator[_Diagnosis]:
    """Check creor.json and, unless it is broken, everything that depends on it."""
    try:
        config = current_config()
        yield from _check_config(config)
        yield from _check_intelligence(current_gate(Settings(), trust=False))
    except CreorError as error:
        yield _Diagnosis("problem", "config", str(error))
        return
    yield _check_model(config)


def _check_config(config: Config) -> Iterator[_Diagnosis]:
    files = [str(layer.path) for layer in (config.user, config.project) if layer.path.exists()]
    if files:
        yield _Diagnosis("ok", "config", ", ".join(files))
    else:
        yield _Diagnosis("ok", "config", "There is no creor.json, so the defaults apply.")
    if config.loosening and not config.trusted:
        ignored = ", ".join(config.loosening)
        yield _Diagnosis("note", "trust", f"Ignored until `creor trust`: {ignored}.")
    if config.sandbox_mode == "danger-full-access":
        yield _Diagnosis("note", "sandbox", "creor.json switches the sandbox off.")


def _check_model(config: Config) -> _Diagnosis:
    try:
        model = asyncio.run(ModelSelector(ModelChoice(), config, find_home()).choose())
    except CreorError as error:
        return _Diagnosis("problem", "model", str(error))
    return _Diagnosis("ok", "model", model.name)


def _check_intelligence(gate: Gate) -> Iterator[_Diagnosis]:
    for server in asyncio.run(try_servers(gate)):
        offer = " `creor doctor --install` runs that for you." if server.installer else ""
        yield _Diagnosis(server.level, "lsp", server.text + offer)
    if model_files.is_installed(gate.places.home):
        yield _Diagnosis("ok", "index", f"Code search uses keywords and {model_files.REPOSITORY}.")
    else:
        text = "Code search uses keywords alone. `creor embeddings` adds search by meaning."
        yield _Diagnosis("note", "index", text)


def _check_sandbox(root: Path) -> Iterator[_Diagnosis]:
    support = find_support(root, find_home())
    if not support.works:
        text = f"No sandbox works here, so commands run unsandboxed. {support.problem}"
        yield _Diagnosis("problem", "sandbox", text)
        return
    yield _Diagnosis("ok", "sandbox", support.name)
    if problem := why_no_private_view(root, find_home()):
        text = f"There is none here, and each draft is a copy of the folder. {problem}"
        yield _Diagnosis("note", "preview", text)
    else:
        yield _Diagnosis("ok", "preview", "Previews and drafts use an overlay.")


def _check_programs(root: Path) -> Iterator[_Diagnosis]:
    git = find_program("git", root)
    if git:
        yield _Diagnosis("ok", "git", git)
    else:
        yield _Diagnosis("note", "git", "git is not installed.")
    ripgrep = find_ripgrep(root)
    if ripgrep:
        yield _Diagnosis("ok", "search", ripgrep)
    else:
        # Without ripgrep, searches fall back on `git grep`.
        text = "Install ripgrep, for quick searches."
        yield _Diagnosis("note" if git else "problem", "search", text)
