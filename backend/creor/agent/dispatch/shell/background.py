"""A command that goes on while the turn does, and after it."""

import asyncio

from creor.agent.dispatch.shell.approval import JudgedCommand
from creor.agent.dispatch.shell.execution import CommandRun, accounted
from creor.agent.state.turn import Turn
from creor.protocol.events import Notice
from creor.sandbox.spawning import Launch
from creor.sessions.artifacts import ends_of
from creor.sessions.jobs import Job
from creor.tools.result import Result
from creor.workspace.undo.reporting import listing

_FIRST_SECONDS = 0.3  # in which a mistyped command shows


async def start_in_background(
    turn: Turn, call_id: str, order: JudgedCommand, launch: Launch
) -> Result:
    job, run = (
        turn.jobs.add("command", order.command.text),
        CommandRun(turn, call_id, is_quiet=True),
    )
    job.read = lambda: run.output.text() or run.printed
    started = asyncio.get_running_loop().create_future()

    async def attend() -> None:
        """Undo can tell its changes from the user's only while the turn lasts."""
        try:
            async with accounted(run, order, launch) as ready:
                job.work = asyncio.create_task(_execute(run, job, ready))
                started.set_result(None)
                await asyncio.wait([job.work, turn.over], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not job.work:
                turn.jobs.update(job, status="failed")
        turn.may_have_changed_files = True
        turn.inbox.extend(f"{job.info.id}: {note}" for note in run.effects.notes)
        if run.effects.left_out:
            names = listing(run.effects.left_out)
            turn.record(Notice(text=f"Undo cannot restore what {job.info.id} changed in {names}."))
        if run.held:
            told = f"{job.info.id} {run.describe_held()}"
            turn.record(Notice(text=told))
            turn.inbox.append(told)

    turn.chores.append(chore := asyncio.create_task(attend()))
    await asyncio.wait([started, chore], return_when=asyncio.FIRST_COMPLETED)
    if not job.work:
        await chore
    await asyncio.wait(filter(None, [job.work]), timeout=_FIRST_SECONDS)
    told = f"It runs as {job.info.id}. `jobs` reads or stops it. You are told when it ends."
    return Result(
        f"{told}\n{ends_of(turn.redact(job.read()), 2_000)}".strip(),
        f"{job.info.id}, in the background",
    )


async def _execute(run: CommandRun, job: Job, launch: Launch) -> None:
    turn, status = run.turn, "stopped"
    try:
        await run.execute(turn.processes, launch)
        status = "completed" if run.code == 0 else "failed"
        turn.jobs.tell(
            turn.inbox, f"{job.info.id} has ended ({run.ending}):\n{ends_of(run.printed, 2_000)}"
        )
    finally:
        turn.jobs.update(job, status=status)
