"""`/jobs`, which lists, shows and stops a session's background work."""

import asyncio

from creor.agent.slash.drafts import CommandSession
from creor.agent.state.session_state import SessionState
from creor.tools.planning.jobs import describe, output_of, stop

_SHOWN_LINES = 30
_SHOWN_CHARS = 5_000


async def show_or_stop(session: CommandSession, words: str) -> str:
    draft = session.drafts.turns.live_process()
    if draft and not session.jobs.running("command") and await draft.job_logs():
        return await draft.show_or_stop_jobs(words)
    return await show_or_stop_own(session, words)


async def show_or_stop_own(session: SessionState, words: str) -> str:
    """Answer for the jobs that run in this process."""
    jobs = session.jobs
    if not session.is_running:
        jobs.restore(session.log.conversation.jobs)
    action, _, rest = words.partition(" ")
    if not action:
        lines = [describe(jobs, jobs.get(info.id)) for info in jobs.listed().jobs]
        return "\n".join(lines) or "There are no jobs."
    if action == "stop":
        job = jobs.get(rest.strip())
        await stop(jobs, job)
        jobs.tell(jobs.inbox, f"The user stopped {job.info.id}.")
        return describe(jobs, job)
    job = jobs.get(action)
    output = await asyncio.to_thread(output_of, job, _SHOWN_LINES)
    return session.secrets.redact(f"{describe(jobs, job)}\n{output[-_SHOWN_CHARS:]}")
