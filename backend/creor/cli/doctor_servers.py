"""Starts each server that a folder would use, and installs missing ones, for `creor doctor`."""

import asyncio
import subprocess
from pathlib import Path
from typing import Literal, NamedTuple

from creor.agent.state.project import Project
from creor.gate.verdicts import Gate
from creor.intel.checkers.linters import linters_for
from creor.intel.languages import Language
from creor.intel.rpc import ServerUnavailable
from creor.intel.servers import NoServer, command_for
from creor.intel.service import Intel
from creor.protocol.base import CreorError
from creor.protocol.checks import Installer
from creor.sandbox.programs import find_program


class ServerReport(NamedTuple):
    level: Literal["ok", "note", "problem"]
    text: str
    installer: Installer | None = None


async def try_servers(gate: Gate) -> list[ServerReport]:
    """Try the servers that the folder's files need, and all others that are installed."""
    project = Project(gate.root, gate.places.home)
    intel = Intel(project.intelligence, gate)
    try:
        needed = await asyncio.to_thread(_needed_servers, intel)
        reports = [await _try(intel, language, folder) for language, folder in needed.values()]
        for language in intel.languages:
            if language.server in needed or not language.ids:
                continue
            is_configured = language.server in gate.config.language_servers
            if is_configured or language.find(gate.root, gate.root):
                report = await _try(intel, language, gate.root)
                if report.level == "problem":
                    # No file here needs this server, so it is not worth repairing.
                    report = ServerReport("note", report.text)
                reports.append(report)
        return reports
    finally:
        await project.close()


def install_missing_servers(gate: Gate) -> None:
    """Run the installer of each server that the folder's files need. They print what they do."""
    reports = asyncio.run(try_servers(gate))
    installers = [report.installer for report in reports if report.installer]
    if not installers:
        print("No server that Creor can install is missing.")
    for installer in installers:
        print(f"$ {installer.command}", flush=True)
        name, *arguments = installer.command.split()
        program = find_program(name, gate.root)
        # rustup installs for the toolchain that the folder names, so this runs there.
        if not program or subprocess.run([program, *arguments], cwd=gate.root).returncode != 0:
            raise CreorError(f"{installer.server} could not be installed.")


def _needed_servers(intel: Intel) -> dict[str, tuple[Language, Path]]:
    """Return each server that a file needs by its name, with a folder to run it in. This blocks."""
    root = intel.workspace.root
    paths = [root / name for name in sorted(intel.intelligence.inventory.files())]
    samples = {(path.parent, path.suffix): path for path in paths}
    needed: dict[str, tuple[Language, Path]] = {}
    for path in samples.values():
        language = intel.language_of(path)
        if not language:
            continue
        servers = [(language, language.folder_for(path, root))]
        servers += linters_for(path, root, intel.gate.config)
        for server, folder in servers:
            known = needed.get(server.server)
            # The root may have no server of its own, in a repository that holds several projects.
            if not known or (known[1] == root and folder != root):
                needed[server.server] = (server, folder)
    return needed


async def _try(intel: Intel, language: Language, folder: Path) -> ServerReport:
    try:
        program, *arguments = command_for(language, folder, intel.gate)
        async with intel.use_server(language, folder):
            pass
    except NoServer as error:
        return ServerReport("note", f"{error}.", error.installer)
    except ServerUnavailable as error:
        return ServerReport("problem", f"{error}.", error.installer)
    if arguments and arguments[0].endswith(".js"):
        program = arguments[0]  # The script says more than the path of Node does.
    return ServerReport("ok", f"{language.server}: {program}")
