"""The front ends log the failure of a task that nobody awaits."""

import asyncio

import pytest

from creor.acp import background
from creor.lsp.rpc.connection import Connection


@pytest.fixture(params=["lsp", "acp"])
def spawn(request):
    return Connection().spawn if request.param == "lsp" else background.spawn


def test_a_failure_is_logged_with_its_exception(spawn, caplog):
    error = ValueError("it broke")

    async def fail():
        raise error

    async def scenario():
        await asyncio.wait([spawn(fail())])

    asyncio.run(scenario())
    [record] = caplog.records
    assert record.name.startswith("creor.")
    assert record.exc_info[1] is error


def test_a_cancel_is_not_logged(spawn, caplog):
    async def scenario():
        task = spawn(asyncio.sleep(60))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(scenario())
    assert caplog.records == []
