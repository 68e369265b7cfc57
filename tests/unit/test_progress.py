"""Progress is shown only during a long wait. Each test sets what counts as long."""

import asyncio

from creor.agent.state import progress
from creor.agent.state.progress import showing_progress_if_slow


async def let_timers_run():
    for _ in range(20):
        await asyncio.sleep(0)


def texts_shown(steps, **options):
    """Wait through the steps, and return what is shown during the wait and after it."""
    shown = []

    async def scenario():
        current_step = ""
        with showing_progress_if_slow(shown.append, lambda: current_step, **options):
            for step in steps:
                current_step = step
                await let_timers_run()
        current_step = "The wait is over, so this must not be shown."
        await let_timers_run()

    asyncio.run(scenario())
    return [activity.text for activity in shown]


def test_a_quick_wait_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 3600)
    assert texts_shown(["Looking…", "Copying…"], done_text="Done.") == []


def test_a_slow_wait_shows_each_text_once_and_then_its_end(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    shown = texts_shown(["Looking…", "Copying…"], done_text="Done.")
    assert shown == ["Looking…", "Copying…", "Done."]


def test_a_slow_wait_needs_no_text_for_its_end(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    assert texts_shown(["Looking…"]) == ["Looking…"]
