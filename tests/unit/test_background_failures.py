"""A failure in the background is logged and reported, and the work around it goes on."""

import asyncio

import pytest

from creor.agent.context.user_message import UserMessage
from creor.agent.scheduling.scheduler import Scheduler
from creor.agent.session import Session
from creor.agent.state import turn_preparation
from creor.agent.state.background_tasks import FailureReporter, TurnTasks
from creor.agent.state.project import Project
from creor.agent.state.session_options import SessionOptions
from creor.config.home import Home
from creor.protocol.events import Notice
from creor.protocol.host import Host
from creor.providers.selection import ModelChoice
from support.model import says
from support.project import KEY


@pytest.fixture
def engine(project, monkeypatch):
    """The folder as the agent sees it, in this process and with the test's environment alone."""
    monkeypatch.setattr("os.environ", dict(project.env))
    return Project(project.root, Home(project.state, project.state))


def scripted_model(project):
    return ModelChoice("openai/scripted", {"openai": KEY}, {"openai": project.model.url})


async def wait_until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def test_a_failing_task_of_a_turn_is_reported_and_the_others_finish(caplog):
    told = []
    finished = []

    async def fail():
        raise RuntimeError("boom")

    async def scenario():
        tasks = TurnTasks(FailureReporter(told.append))

        async def last_until_the_end():
            await tasks.turn_ended
            finished.append(True)

        tasks.add(asyncio.create_task(fail()), "Tracking")
        tasks.add(asyncio.create_task(last_until_the_end()), "Waiting")
        tasks.turn_ended.set_result(None)
        await tasks.wait()

    asyncio.run(scenario())
    assert told == ["Tracking failed in the background. RuntimeError: boom"]
    assert finished == [True]
    assert "RuntimeError: boom" in caplog.text


def test_a_failing_snapshot_is_reported_and_the_turn_goes_on(project, engine, monkeypatch, caplog):
    def fail(journal):
        raise RuntimeError("boom")

    monkeypatch.setattr(turn_preparation, "enforce_quota", fail)
    project.model.will(says("Hello."))
    events = []

    def notices():
        return [event.text for event in events if isinstance(event, Notice)]

    async def scenario():
        options = SessionOptions(model=lambda: scripted_model(project))
        session = Session(engine, engine.sessions.create(), Host(events.append, None), options)
        end = await session.start(UserMessage("go"))
        await wait_until(notices)
        await session.close()
        await engine.close()
        return end

    assert asyncio.run(scenario()).reason == "done"
    assert notices() == ["Preparing undo failed in the background. RuntimeError: boom"]
    assert "RuntimeError: boom" in caplog.text


def test_the_scheduler_reports_each_failure_and_goes_on(project, engine, monkeypatch, caplog):
    schedule = engine.schedules.create("* * * * *", "tidy up")
    create_session = engine.sessions.create
    told = []
    polls = []
    claimed = []

    def claim_due(now):
        """Fail twice alike, and then find the schedule due once after each report."""
        polls.append(now)
        if len(polls) <= 2:
            raise RuntimeError("unreadable")
        if len(told) > len(claimed) and len(claimed) < 2:
            claimed.append(schedule)
            return [schedule]
        return []

    def fail_the_first_session():
        if len(claimed) == 1:
            raise RuntimeError("no session")
        return create_session()

    monkeypatch.setattr(engine.schedules, "claim_due", claim_due)
    monkeypatch.setattr(engine.sessions, "create", fail_the_first_session)
    project.model.will(says("Tidied."))

    async def scenario():
        scheduler = Scheduler(engine, lambda: scripted_model(project), told.append)
        running = asyncio.create_task(scheduler.run(poll_seconds=0.01))
        await wait_until(lambda: len(told) == 3 or running.done())
        running.cancel()
        await asyncio.wait([running])
        await engine.close()

    asyncio.run(scenario())
    assert [notification.text for notification in told] == [
        "Schedules do not run. RuntimeError: unreadable",
        "“Scheduled: tidy up” failed. RuntimeError: no session",
        "“Scheduled: tidy up” has run. It is in the history.",
    ]
    assert "RuntimeError: unreadable" in caplog.text
    assert "RuntimeError: no session" in caplog.text
