"""What the sandbox seems to have stopped, and the question that follows."""

import asyncio
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from creor.agent.dispatch.shell.approval import JudgedCommand
from creor.agent.state.permissions import SandboxExceptions
from creor.agent.state.turn import Turn
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval
from creor.sandbox import blocked
from creor.sandbox.confinement import Confinement
from creor.workspace.files.paths import display

_MAX_PATHS = 5


@dataclass(frozen=True)
class Block:
    what: str
    remedy: str  # with nobody to ask
    opening: SandboxExceptions | None  # None: no card can lift it
    lasts: bool = True  # it may be opened for the session


async def find_block(
    turn: Turn, order: JudgedCommand, confinement: Confinement, output: str, code: int | None
) -> Block | None:
    if (
        hidden := blocked.files_that_stopped_git(output)
    ) and "hidden" in confinement.paths.values():
        others = shlex.join(["--", ":/", *(f":/!{name}" for name in hidden)])
        what = f"git's reading of {', '.join(hidden)}, which the rules hide. Add `{others}`"
        return Block(what, "", None)
    # A pipe or a list can end well after a part has failed.
    went_well = code == 0 and len(order.judged.script.commands) == 1
    if order.judged.only_reads or (went_well and not blocked.complains(output)):
        return None
    return await asyncio.to_thread(_guess, turn.permissions.gate, order, confinement, output)


def _guess(gate: Gate, order: JudgedCommand, confinement: Confinement, output: str) -> Block | None:
    unconfined = (
        SandboxExceptions(unconfined=frozenset([order.command.text]))
        if gate.may_unconfine
        else None
    )
    if not confinement.network and blocked.lacked_network(output, order.command.text):
        if gate.config.network == "deny":
            return Block("the network, which creor.json denies", "", None)
        return Block("the network", "--auto high", SandboxExceptions(network=True))
    named = blocked.unwritten_paths(output, order.command.workdir)
    paths = [path for path in named if confinement.reach(path) != "writable"]
    paths = [path for path in paths if not gate.is_scratch(path)][:_MAX_PATHS]
    names = ", ".join(display(path, gate.root) for path in paths)
    if paths and not all(map(gate.may_open, paths)):
        return Block(f"a change to {names}, which the rules or the mode forbid", "", None)
    if paths and all(targets := [_to_open(gate, path) for path in paths]):
        opened = frozenset(filter(None, targets))
        is_protected = any(gate.places.is_protected(path.as_posix()) for path in opened)
        remedy = "" if is_protected else "sandbox.filesystem.writable_roots in creor.json"
        names = ", ".join(display(path, gate.root) for path in sorted(opened))
        return Block(
            f"a change to {names}", remedy, SandboxExceptions(paths=opened), not is_protected
        )
    if paths or blocked.lacked_credentials(output):
        what = f"a change to {names}" if paths else "your credentials or a service's socket"
        return Block(what, "--sandbox danger-full-access", unconfined)
    return None


def _to_open(gate: Gate, path: Path) -> Path | None:
    """The path or the folder that would hold it. None where that would be home, or wider."""
    if path.is_relative_to(gate.root) and path.is_file():
        return path
    folder = next(each for each in (path, *path.parents) if os.path.isdir(each))
    if Path.home().resolve().is_relative_to(folder):
        return path if os.path.isfile(path) else None
    return folder if gate.may_open(folder) else None


async def ask_to_open(
    turn: Turn, order: JudgedCommand, block: Block
) -> tuple[SandboxExceptions | None, str]:
    """What to run it again with or, for a command that stays blocked, what to tell the model."""
    told = f"The sandbox seems to have blocked {block.what}."
    if not (block.opening and turn.host.asker):
        remedy = f" The user can allow it with {block.remedy}." if block.remedy else ""
        return None, told + remedy * bool(block.opening)
    is_unconfined = bool(block.opening.unconfined)
    decision = await turn.ask(
        Approval(
            kind="blocked",
            title="Run it again with no sandbox?" if is_unconfined else f"Allow {block.what}?",
            reason=told,
            detail="The command runs again from its start, so what it has done happens twice.",
            command=order.command.text,
            always="Allow for this session" if block.lasts else None,
            sandbox="Unsandboxed: it runs with all your rights." * is_unconfined,
            unsandboxed=is_unconfined,
        )
    )
    if not decision.allowed:
        said = f" They said: {decision.feedback}" if decision.feedback else ""
        return None, f"{told} The user keeps it blocked; do not work around that.{said}"
    if decision.choice == "always" and block.lasts:
        turn.permissions.opened |= block.opening
    return (
        block.opening,
        f"The sandbox blocked {block.what}. The user allowed it, and it ran again.",
    )
