"""Gives the MCP SDK, which uses httpx2, the proxies and certificates of Creor's other requests."""

import asyncio

import httpx2

from creor.util.addresses import proxy_for
from creor.util.http_clients import tls_context


class ProxyTransport(httpx2.AsyncBaseTransport):
    """Chooses the proxy for each request, because signing in may lead to another host."""

    def __init__(self) -> None:
        self._transports: dict[str | None, httpx2.AsyncHTTPTransport] = {}  # The keys are proxies.

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(str(request.url))
        if proxy not in self._transports:
            context = await asyncio.to_thread(tls_context)
            transport = httpx2.AsyncHTTPTransport(verify=context, proxy=proxy)
            self._transports.setdefault(proxy, transport)
        return await self._transports[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
