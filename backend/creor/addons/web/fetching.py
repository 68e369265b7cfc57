"""Fetches one URL. Each redirect and each private address is judged before it is reached."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import httpx

from creor import __version__
from creor.protocol.base import CreorError
from creor.protocol.effects import Effect, ReachPrivate, ReachUrl
from creor.util.addresses import proxy_for
from creor.util.http_clients import certificate_problem, http_client

MAX_BYTES = 10 * 2**20
MAX_REDIRECTS = 10
_MAX_ADDRESSES_TRIED = 4
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:(?!\d)")  # In `host:80`, the host is not a scheme.
_NAT64_NETWORK = ipaddress.ip_network("64:ff9b::/96")
_HEADERS = {
    "User-Agent": f"creor/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.5",
    # Gzip expands a thousandfold at most, whereas other encodings have no bound.
    "Accept-Encoding": "gzip",
}

# This returns if an effect is allowed, and raises if it is not. It may ask the user.
Consent = Callable[[Effect], Awaitable[None]]


@dataclass(frozen=True)
class Page:
    """The response at the end of all redirects."""

    url: str
    status: int
    media_type: str
    charset: str | None
    data: bytes


def parse_url(text: str) -> httpx.URL:
    """Parse a web URL. Use this one parser both for what is judged and for what is reached."""
    text = text.strip()
    if not _SCHEME.match(text):
        text = f"https://{text}"
    try:
        url = httpx.URL(text)
        is_web_url = _is_web_url(url)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise CreorError(f"That is not a URL: {error}") from error
    if not is_web_url:
        raise CreorError("Only http and https URLs are fetched. For a file, use `read`.")
    if url.userinfo:
        raise CreorError("A URL with a user or a password in it is not fetched.")
    return url.copy_with(fragment=None)


def _is_web_url(url: httpx.URL) -> bool:
    if url.scheme not in ("http", "https") or not url.host:
        return False
    return url.port is None or url.port < 2**16


def is_private(address: str) -> bool:
    """Tell whether an IP address is anything other than a host on the public internet."""
    without_zone = address.partition("%")[0]
    ip = ipaddress.ip_address(without_zone)
    if isinstance(ip, ipaddress.IPv6Address):
        ip = _unwrap_ipv4(ip)
    return not ip.is_global or ip.is_multicast


def evidently_private_address(url: httpx.URL) -> str | None:
    """Return the private address that a URL names, if that is plain without a name lookup."""
    address = "127.0.0.1" if url.host == "localhost" else url.host
    try:
        return address if is_private(address) else None
    except ValueError:  # The host is a name.
        return None


def _unwrap_ipv4(ip: ipaddress.IPv6Address) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Return the IPv4 address that an IPv6 address stands for, if any, or else the address."""
    if ip.ipv4_mapped is not None:
        return ip.ipv4_mapped
    if ip.sixtofour is not None:
        return ip.sixtofour
    if ip in _NAT64_NETWORK:
        return ipaddress.IPv4Address(ip.packed[-4:])
    return ip


async def fetch(url: httpx.URL, seconds: float, consent: Consent) -> Page:
    """Fetch a URL that is already allowed. The time that the user takes to answer is not timed."""
    cookies = httpx.Cookies()  # These last only until the end of the redirects.
    try:
        async with asyncio.timeout(seconds) as timeout:
            for _ in range(MAX_REDIRECTS + 1):
                addresses = await _resolve(url)
                private_addresses = [address for address in addresses if is_private(address)]
                if private_addresses:
                    effect = ReachPrivate(str(url), private_addresses[0])
                    await _ask_untimed(consent, effect, timeout)
                elif proxy_for(str(url)):
                    addresses = []  # A public host is reached through the proxy, by its name.
                page_or_redirect = await _get(url, addresses, cookies)
                if isinstance(page_or_redirect, Page):
                    return page_or_redirect
                url = page_or_redirect
                await _ask_untimed(consent, ReachUrl(str(url)), timeout)
    except TimeoutError:
        raise CreorError(f"{url.host} took longer than {seconds:g} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = certificate_problem(error) or str(error) or "the connection broke off"
        raise CreorError(f"{url.host} could not be fetched: {cause}") from error
    raise CreorError(f"The URL redirects more than {MAX_REDIRECTS} times.")


async def _ask_untimed(consent: Consent, effect: Effect, timeout: asyncio.Timeout) -> None:
    """Ask for consent, and pause the timeout until the answer comes."""
    loop = asyncio.get_running_loop()
    seconds_left = (timeout.when() or 0) - loop.time()
    timeout.reschedule(None)
    await consent(effect)
    timeout.reschedule(loop.time() + seconds_left)


async def _resolve(url: httpx.URL) -> list[str]:
    """Return the IP addresses of a URL's host, or none if it is left to the proxy to find."""
    loop = asyncio.get_running_loop()
    try:
        records = await loop.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        if proxy_for(str(url)):
            return []  # The proxy may know names that the local resolver does not.
        raise CreorError(f"There is no host {url.host}.") from error
    addresses = [str(socket_address[0]) for *_, socket_address in records]
    return list(dict.fromkeys(addresses))


async def _get(url: httpx.URL, addresses: list[str], cookies: httpx.Cookies) -> Page | httpx.URL:
    """Send one request, and return the page or the URL that it redirects to.

    The request goes to an address that was judged, because a second look-up could give another.
    Without addresses, it goes through the proxy.
    """
    client = http_client(uses_proxy=not addresses, timeout=httpx.Timeout(None, connect=10))
    headers = _HEADERS | {"Host": url.netloc.decode()} | _cookie_header(cookies, url)
    if addresses:
        targets = [url.copy_with(host=address) for address in addresses[:_MAX_ADDRESSES_TRIED]]
        extensions = {"sni_hostname": url.raw_host.decode()}
    else:
        targets = [url]
        extensions = {}
    async with client:
        while True:
            stream = client.stream("GET", targets.pop(0), headers=headers, extensions=extensions)
            try:
                async with stream as response:
                    if response.has_redirect_location:
                        _keep_cookies(cookies, url, response)
                        return parse_url(str(url.join(response.headers["Location"])))
                    return await _read_page(url, response)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if not targets:
                    raise


def _cookie_header(cookies: httpx.Cookies, url: httpx.URL) -> dict[str, str]:
    request = httpx.Request("GET", url, cookies=cookies)
    if "Cookie" not in request.headers:
        return {}
    return {"Cookie": request.headers["Cookie"]}


def _keep_cookies(cookies: httpx.Cookies, url: httpx.URL, response: httpx.Response) -> None:
    """Keep cookies under the URL's host. The request went to an address that others may share."""
    request = httpx.Request("GET", url)
    headers = [(name, value) for name, value in response.headers.raw if value.isascii()]
    cookies.extract_cookies(httpx.Response(response.status_code, headers=headers, request=request))


async def _read_page(url: httpx.URL, response: httpx.Response) -> Page:
    encoding = response.headers.get("Content-Encoding", "").lower()
    if encoding not in ("gzip", "identity", ""):
        raise CreorError("The server compressed the page in a format that was not asked for.")
    too_large = CreorError(f"The page is larger than {MAX_BYTES // 2**20} MiB.")
    declared_length = response.headers.get("Content-Length", "")
    if declared_length.isdecimal() and int(declared_length) > MAX_BYTES:
        raise too_large
    data = bytearray()
    async for chunk in response.aiter_bytes():
        if len(data) + len(chunk) > MAX_BYTES:
            raise too_large
        data += chunk
    content_type = response.headers.get("Content-Type", "")
    return Page(
        url=str(url),
        status=response.status_code,
        media_type=content_type.partition(";")[0].strip().lower(),
        charset=response.charset_encoding,
        data=bytes(data),
    )
