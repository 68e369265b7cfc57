"""Makes HTTP clients that work inside a company's network: its proxy and its certificates."""

import asyncio
import os
import ssl
from typing import Any

import certifi
import httpx
import truststore
from socksio import SOCKSError

from creor.util.addresses import proxy_for

# Other tools read their extra authorities from these. OpenSSL reads SSL_CERT_DIR by itself.
_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def http_client(*, uses_proxy: bool = True, **options: Any) -> httpx.AsyncClient:
    """Return a client. The options are those of `httpx.AsyncClient`."""
    return httpx.AsyncClient(transport=_Transport(uses_proxy), trust_env=False, **options)


def certificate_problem(error: BaseException) -> str | None:
    """If a certificate caused this error, say what is wrong with it and what the user can do."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause is None:
        return None
    reason = getattr(cause, "verify_message", None) or str(cause)
    return (
        f"Its certificate is not trusted ({reason.rstrip('.')}). If your company signed it, add "
        "the company's authority to the system's trust store, or name its file in SSL_CERT_FILE."
    )


class _Transport(httpx.AsyncBaseTransport):
    """Chooses the proxy for each request, because a redirect may lead to a host that needs none.

    httpx could read the variables itself, but it fails on common values of NO_PROXY.
    """

    def __init__(self, uses_proxy: bool) -> None:
        self._uses_proxy = uses_proxy
        # Each key is a URL's scheme and its proxy.
        self._transports: dict[tuple[str, str | None], httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        proxy = proxy_for(str(request.url)) if self._uses_proxy else None
        route = (request.url.scheme, proxy)
        if route not in self._transports:
            # Loading the authorities blocks.
            transport = await asyncio.to_thread(_new_transport, *route)
            self._transports.setdefault(route, transport)
        try:
            return await self._transports[route].handle_async_request(request)
        except SOCKSError as error:
            raise httpx.ProxyError("the proxy does not answer as a SOCKS5 proxy does") from error

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def _new_transport(scheme: str, proxy_url: str | None) -> httpx.AsyncHTTPTransport:
    # Plain HTTP has no certificate to check, and loading the authorities slows the start.
    verify = tls_context() if scheme == "https" else False
    if proxy_url is None:
        return httpx.AsyncHTTPTransport(verify=verify)
    context_for_proxy = tls_context() if proxy_url.startswith("https:") else None
    try:
        proxy = httpx.Proxy(proxy_url, ssl_context=context_for_proxy)
    except (ValueError, httpx.InvalidURL):
        # The URL may hold a password, so the message does not repeat it.
        raise httpx.ProxyError(
            f"{scheme.upper()}_PROXY or ALL_PROXY is not an http, https or socks5 URL"
        ) from None
    return httpx.AsyncHTTPTransport(verify=verify, proxy=proxy)


def tls_context() -> ssl.SSLContext:
    """Trust the system's authorities, the public ones, and those that the user names."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())  # A small container has no store of its own.
    for variable in _AUTHORITY_VARIABLES:
        path = os.environ.get(variable)
        if path and os.path.isfile(path):
            try:
                context.load_verify_locations(path)
            except OSError as error:
                raise httpx.ConnectError(f"{variable} names no PEM file: {error}") from error
    return context
