"""`creor doctor`: one line for each thing that Creor depends on."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from creor.cli.rules import current_config, gate_here
from creor.cli.terminal import printable
from creor.config.home import find_home
from creor.gate.verdicts import Gate
from creor.intel.languages import languages
from creor.intel.search import model_files
from creor.intel.servers import NoServer, command_for
from creor.protocol.base import CreorError
from creor.protocol.settings import Settings
from creor.providers.selection import ModelChoice, Selector
from creor.sandbox.programs import find_program
from creor.sandbox.support import find_support
from creor.workspace.index.search import find_ripgrep

Finding = tuple[Literal["ok", "note", "problem"], str, str]


def report() -> int:
    findings = [*_settings(), *_programs(Path.cwd().resolve())]
    for level, subject, text in findings:
        print(printable(f"{level:<8}{subject:<9}{text}"))
    return int(any(level == "problem" for level, _, _ in findings))


def _settings() -> Iterator[Finding]:
    subject = "config"
    try:
        config = current_config()
        files = [str(each.path) for each in (config.user, config.project) if each.path.exists()]
        yield "ok", subject, ", ".join(files) or "No creor.json: the defaults apply."
        if config.loosening and not config.trusted:
            yield "note", "trust", f"Ignored until `creor trust`: {', '.join(config.loosening)}."
        if config.sandbox_mode == "danger-full-access":
            yield "note", "sandbox", "creor.json switches it off."
        yield from _intelligence(gate_here(Settings(), trust=False))
        subject = "model"
        yield "ok", subject, asyncio.run(Selector(ModelChoice(), config, find_home()).choose()).name
    except CreorError as error:
        yield "problem", subject, str(error)


def _intelligence(gate: Gate) -> Iterator[Finding]:
    for language in languages(gate.config):
        if language.find(gate.root, gate.root) or language.server in gate.config.language_servers:
            try:
                yield "ok", "lsp", f"{language.server}: {command_for(language, gate.root, gate)[0]}"
            except NoServer as error:
                yield "note", "lsp", f"{error}."
    if model_files.is_installed(gate.places.home):
        yield "ok", "index", f"Keywords and {model_files.REPOSITORY}"
    else:
        yield "note", "index", "Keywords alone. `creor embeddings` adds search by meaning."


def _programs(root: Path) -> Iterator[Finding]:
    support = find_support(root, find_home())
    if support.works:
        yield "ok", "sandbox", support.name
        yield (
            ("note", "preview", support.no_preview) if support.no_preview else ("ok", "preview", "")
        )
    else:
        yield "problem", "sandbox", f"None works, so commands run unsandboxed. {support.problem}"
    git, ripgrep = find_program("git", root), find_ripgrep(root)
    yield ("ok", "git", git) if git else ("note", "git", "Not installed.")
    if ripgrep:
        yield "ok", "search", ripgrep
    else:
        yield "note" if git else "problem", "search", "Install ripgrep, for quick searches."
