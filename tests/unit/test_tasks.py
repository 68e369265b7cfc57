import asyncio
from contextlib import suppress

from creor.util.tasks import run_cancellable, run_uninterrupted


def cancel_soon(work):
    """Start `work`, cancel it, and return whether it ended as cancelled."""

    async def start_and_cancel():
        task = asyncio.create_task(work())
        await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task], timeout=10)
        return task.cancelled()

    return asyncio.run(start_and_cancel())


def test_work_that_swallows_a_cancel_still_stops():
    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    assert cancel_soon(lambda: run_cancellable(stubborn()))


def test_uninterrupted_work_finishes_and_the_cancel_is_not_lost():
    reached = []

    async def work():
        reached.append(await run_uninterrupted(asyncio.sleep(0.1, "finished")))
        await asyncio.Future()

    assert cancel_soon(work)
    assert reached == ["finished"]
