"""`/jobs`, which lists, shows and stops a session's background work."""

import asyncio

from creor.agent.state.session_state import SessionState
from creor.tools.planning.jobs import describe, output_of, stop

_SHOWN_LINES = 30
_SHOWN_CHARS = 5_000


async def show_or_stop(session: SessionState, words: str) -> str:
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
