"""Passes a server's request for a form, which MCP calls elicitation, to the call that caused it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from creor.addons.mcp.base import FormAnswer, FormFiller, FormRequest


@dataclass(eq=False)
class _RunningCall:
    fill_form: FormFiller
    open_forms: list["asyncio.Future[FormAnswer]"] = field(default_factory=list)


class FormRequests:
    """Knows the calls that are running on one connection, and through them, whom to ask."""

    def __init__(self) -> None:
        self._calls: list[_RunningCall] = []

    @asynccontextmanager
    async def answered_by(self, fill_form: FormFiller) -> AsyncIterator[None]:
        """Take requests during one call. A form that is still open at its end is withdrawn."""
        call = _RunningCall(fill_form)
        self._calls.append(call)
        try:
            yield
        finally:
            self._calls.remove(call)
            for form in call.open_forms:
                form.cancel()
            await asyncio.gather(*call.open_forms, return_exceptions=True)

    async def answer(self, request: FormRequest) -> FormAnswer:
        if not self._calls:
            return FormAnswer("cancel")
        # A request does not say which call it belongs to, and the latest is the likeliest.
        call = self._calls[-1]
        form = asyncio.ensure_future(call.fill_form(request))
        call.open_forms.append(form)
        try:
            await asyncio.wait([form])
        finally:
            form.cancel()  # The server may withdraw its request.
        return FormAnswer("cancel") if form.cancelled() else form.result()
