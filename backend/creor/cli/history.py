"""`creor undo`, `creor redo` and `creor recover`."""

import asyncio
import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import typer

from creor.agent.history import undoing
from creor.agent.state.project import Project
from creor.cli.terminal import printable
from creor.config.home import Home, find_home
from creor.protocol.base import ConfigError
from creor.protocol.changes import UndoReport
from creor.sessions.log import SessionLog
from creor.util.repository import repository_top
from creor.workspace.journal.database import FILE_NAME
from creor.workspace.journal.store import Journal


def replay(undo: bool, skip_conflicts: bool, as_json: bool) -> None:
    with _project() as project:
        if restored := asyncio.run(project.lander.recover()):
            # The edit that a crash cut short is the last change, so that was the undo.
            files = [project.workspace.display(path) for path in restored]
            message = "A crash had cut an edit short. It is taken back."
            report = UndoReport(
                done=True, turns=[], files=files, conflicts=[], left_out=[], message=message
            )
        else:
            report = asyncio.run(
                undoing.replay(project, None, undo=undo, skip_conflicts=skip_conflicts)
            )
    _print(report, as_json)


def list_messages(session_id: str | None, as_json: bool) -> None:
    with _project() as project:
        states = {}
        for turn in asyncio.run(undoing.recorded_turns(project)):
            if not turn.undone_at:
                states[turn.id] = "changed files"
            elif project.history.can_replay(turn, undo=True):
                states[turn.id] = "undone in part"
            else:
                states[turn.id] = "undone"
        for number, prompt in enumerate(_session(project, session_id).prompts(), 1):
            state = states.get(prompt.turn)
            if as_json:
                row = {"number": number, "turn": prompt.turn, "text": prompt.prompt, "state": state}
                print(json.dumps(row))
            else:
                note = f"  ({state})" if state else ""
                print(printable(f"{number:>3}  {' '.join(prompt.prompt.split())[:70]}{note}"))


def rewind(
    session_id: str | None, to: str, only: str | None, skip_conflicts: bool, as_json: bool
) -> None:
    with _project() as project:
        log = _session(project, session_id)
        turn_ids = {}
        for number, prompt in enumerate(log.prompts(), 1):
            turn_ids[str(number)] = prompt.turn
            turn_ids[prompt.turn] = prompt.turn
        if to not in turn_ids:
            raise ConfigError(f"The session has no message {to}. See `creor undo --list`.")
        work = undoing.rewind(
            project,
            log,
            turn_ids[to],
            files=only != "conversation",
            conversation=only != "files",
            skip_conflicts=skip_conflicts,
        )
        _print(asyncio.run(work), as_json)


def list_saved_versions(below: Path | None, as_json: bool) -> None:
    with _project() as project:
        project.recorder.settle_interrupted()
        versions = project.recovery.listed(below.resolve() if below else None)
    for version in versions:
        print(version.model_dump_json() if as_json else printable(version.describe()))
    if as_json:
        return
    if versions:
        print("To bring one back, run `creor recover NUMBER`. Add --print to see it first.")
    else:
        print("There are no saved versions. Undo saves each file that it deletes or overwrites.")


def recover(number: int, *, only_print: bool) -> None:
    with _project() as project:
        if only_print:
            sys.stdout.buffer.write(project.recovery.bytes_of(number))
        else:
            print(printable("\n".join(asyncio.run(project.recovery.restore(number)))))


@contextmanager
def _project() -> Iterator[Project]:
    home = find_home()
    here = Path.cwd().resolve()
    root = _workspace_around(here, home)
    if root != here:
        print(printable(f"In {root}:"), file=sys.stderr)
    project = Project(root, home)
    with closing(project.journal), closing(project.recorder):
        yield project


def _workspace_around(folder: Path, home: Home) -> Path:
    """Return the nearest folder in which the agent has worked, or else `folder` itself.

    The search ends at the top of a git repository, and below the user's home folder. A turn
    that ran further up is about other work, and must not be undone by mistake.
    """
    top = repository_top(folder)
    for candidate in (folder, *folder.parents):
        if candidate != folder and Path.home().resolve().is_relative_to(candidate):
            break
        if _has_history(candidate, home):
            return candidate
        if candidate == top:
            break
    return folder


def _has_history(root: Path, home: Home) -> bool:
    if any(home.place_of("sessions", root).glob("*.jsonl")):
        return True
    journal_folder = home.place_of("undo", root)
    if not (journal_folder / FILE_NAME).exists():
        return False
    with closing(Journal(journal_folder)) as journal:
        return bool(journal.turns())


def _session(project: Project, session_id: str | None) -> SessionLog:
    return project.sessions.open(session_id) if session_id else project.sessions.latest()


def _print(report: UndoReport, as_json: bool) -> None:
    lines = undoing.describe(report)
    if not report.done:
        lines.append("To leave those files as they are and go on, add --skip-conflicts.")
    print(report.model_dump_json() if as_json else printable("\n".join(lines)))
    if not report.done:
        raise typer.Exit(1)
