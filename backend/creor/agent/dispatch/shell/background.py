"""Runs a command as a job, which goes on while the turn does and after it."""

import asyncio

from creor.agent.dispatch.shell.execution import CommandRun
from creor.agent.dispatch.shell.judged_command import JudgedCommand
from creor.agent.dispatch.shell.servers import watch_servers_of_job
from creor.agent.dispatch.shell.supervision import supervised
from creor.protocol.base import describe_error
from creor.protocol.events import Notice
from creor.sandbox.spawning import Launch
from creor.sessions.artifacts import truncate_middle
from creor.sessions.jobs import Job
from creor.tools.result import Result
from creor.workspace.undo.reporting import listing

_FIRST_OUTPUT_SECONDS = 0.3  # This is long enough for a mistyped command to fail.
_OUTPUT_CHARS = 2_000


async def start_in_background(run: CommandRun, judged: JudgedCommand, launch: Launch) -> Result:
    """Start the job, and return a result with its id and its first output."""
    turn = run.turn
    job = turn.session.jobs.add("command", judged.command.text)
    job.read = lambda: run.output.text() or run.printed
    run.on_output = turn.session.jobs.start_log(job).add
    # This holds None once the process has started, or the error that kept it from starting.
    start: asyncio.Future[Exception | None] = asyncio.Future()

    async def supervise() -> None:
        """Watch until the turn ends. After that, undo cannot tell its changes from the user's."""
        try:
            async with supervised(run, judged, launch) as confined_launch:
                job.work = asyncio.create_task(_execute(run, job, confined_launch))
                turn.session.failures.watch(job.work, f"Running {job.info.id}")
                start.set_result(None)
                endings = [job.work, turn.tasks.turn_ended]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        except Exception as error:
            if start.done():
                raise
            start.set_result(error)
            ending = turn.redact(f"could not start: {describe_error(error)}")
            turn.session.jobs.update(job, status="failed", ending=ending)
            return
        _report_changes(run, job.info.id)

    turn.tasks.add(asyncio.create_task(supervise()), f"Tracking the changes of {job.info.id}")
    if error := await asyncio.shield(start):
        raise error
    assert job.work
    await asyncio.wait([job.work], timeout=_FIRST_OUTPUT_SECONDS)
    told = f"It runs as {job.info.id}. `jobs` reads or stops it. You are told when it ends."
    output = truncate_middle(turn.redact(job.read()), _OUTPUT_CHARS)
    summary = f"{job.info.id}, in the background"
    return Result(f"{told}\n{output}".strip(), summary, job_id=job.info.id)


async def _execute(run: CommandRun, job: Job, launch: Launch) -> None:
    session = run.turn.session
    status = "stopped"
    ending = "stopped"
    output = ""
    watching = asyncio.create_task(_watch_servers(run, job))
    session.failures.watch(watching, f"Looking for the servers of {job.info.id}")
    try:
        await run.execute(session.processes, launch)
        status = "completed" if run.exit_code == 0 else "failed"
        ending = run.turn.redact(run.ending)
        output = truncate_middle(run.printed, _OUTPUT_CHARS)
        session.jobs.tell(
            run.turn.agent.inbox, f"{job.info.id} has ended ({run.ending}):\n{output}"
        )
    finally:
        watching.cancel()
        if job.log:
            job.log.flush()
        session.jobs.update(
            job,
            status=status,
            ending=ending,
            exit_code=run.exit_code,
            # Every change of a job logs the whole list again, so only a failure keeps its output.
            output=output if status == "failed" else "",
            urls=[],
        )


async def _watch_servers(run: CommandRun, job: Job) -> None:
    """Give the job a link to each of its servers, unless the sandbox keeps the user from them."""
    turn = run.turn
    shares_users_network = run.sandbox_policy is None or run.sandbox_policy.confinement.network
    if shares_users_network:
        await watch_servers_of_job(turn, job, control=run.control, forwarder=None)
    elif run.hosts:
        forwarder = turn.directory.network.forwarder
        await watch_servers_of_job(turn, job, control=run.control, forwarder=forwarder)


def _report_changes(run: CommandRun, job_id: str) -> None:
    """Tell the model and the user what undo does not cover, and what was not kept."""
    agent = run.turn.agent
    transcript = run.turn.transcript
    agent.may_have_changed_files = True
    agent.inbox.extend(f"{job_id}: {note}" for note in run.effects.notes)
    if run.effects.left_out:
        names = listing(run.effects.left_out)
        transcript.record(Notice(text=f"Undo cannot restore what {job_id} changed in {names}."))
    warnings = [run.turn.redact(f"{job_id}: {each.describe()}") for each in run.risky_settings]
    if run.quarantined:
        warnings.append(run.describe_quarantined(job_id))
    for warning in warnings:
        transcript.record(Notice(text=warning))
        agent.inbox.append(warning)
