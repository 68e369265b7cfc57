"""Connects to an allowed host, directly or through the proxy that the user's environment names."""

import asyncio
import base64
import ipaddress
import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from creor.sandbox.network.connections import Stream
from creor.util.addresses import proxy_for
from creor.util.hosts import HostAndPort, is_ip_address

_CONNECT_SECONDS = 30
_DEFAULT_PORTS = {"http": 80, "https": 443}
_DEFAULT_SOCKS_PORT = 1080
_NEXT_ADDRESS_SECONDS = 3  # The next address of a host gets its chance after this long.


@dataclass(frozen=True)
class UsersProxy:
    scheme: str
    host: str
    port: int
    username: str
    password: str

    @property
    def speaks_http(self) -> bool:
        return self.scheme in _DEFAULT_PORTS

    def headers(self) -> list[tuple[bytes, bytes]]:
        if not self.username:
            return []
        credentials = base64.b64encode(f"{self.username}:{self.password}".encode())
        return [(b"Proxy-Authorization", b"Basic " + credentials)]

    async def connect(self) -> Stream:
        async with asyncio.timeout(_CONNECT_SECONDS):
            uses_tls = self.scheme == "https"
            return Stream(*await asyncio.open_connection(self.host, self.port, ssl=uses_tls))


def users_proxy_for(endpoint: HostAndPort, scheme: str) -> UsersProxy | None:
    """Return the proxy that HTTPS_PROXY and its like name, unless NO_PROXY exempts the host."""
    address = proxy_for(f"{scheme}://{endpoint}")
    if not address or endpoint.is_local:
        return None
    try:
        url = urlsplit(address)
        port = url.port or _DEFAULT_PORTS.get(url.scheme, _DEFAULT_SOCKS_PORT)
    except ValueError:
        raise OSError(f"The user's proxy variable for {scheme} is not a URL.") from None
    return UsersProxy(
        scheme=url.scheme,
        host=url.hostname or "",
        port=port,
        username=unquote(url.username or ""),
        password=unquote(url.password or ""),
    )


async def open_tunnel(endpoint: HostAndPort, proxy: UsersProxy | None) -> Stream:
    """Return a TCP connection to the endpoint. Raise OSError if there can be none."""
    async with asyncio.timeout(_CONNECT_SECONDS):
        if proxy is None:
            return await _connect_directly(endpoint)
        if proxy.speaks_http:
            return await _tunnel_through_http(endpoint, proxy)
        return await _tunnel_through_socks(endpoint, proxy)


async def _connect_directly(endpoint: HostAndPort) -> Stream:
    """Connect to the very addresses that were checked. Another lookup could give other ones."""
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    # Whoever owns a name decides where it leads, so allowing it does not open the user's machine.
    is_a_name = not endpoint.is_local and not is_ip_address(endpoint.host)
    if is_a_name and any(map(_is_of_this_machine, addresses)):
        raise OSError(
            f"Its name leads to this machine. For a local service, use localhost:{endpoint.port}."
        )
    for address in addresses[:-1]:
        with suppress(OSError):
            async with asyncio.timeout(_NEXT_ADDRESS_SECONDS):
                return Stream(*await asyncio.open_connection(address, endpoint.port))
    return Stream(*await asyncio.open_connection(addresses[-1], endpoint.port))


def _is_of_this_machine(address: str) -> bool:
    """Tell whether an address is loopback or link-local, as a cloud's metadata service is."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_link_local or ip.is_unspecified


async def _tunnel_through_http(endpoint: HostAndPort, proxy: UsersProxy) -> Stream:
    stream = await proxy.connect()
    try:
        lines = [f"CONNECT {endpoint} HTTP/1.1".encode(), f"Host: {endpoint}".encode()]
        lines += [name + b": " + value for name, value in proxy.headers()]
        stream.writer.write(b"\r\n".join([*lines, b"", b""]))
        try:
            head = await stream.reader.readuntil(b"\r\n\r\n")
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            raise OSError("The user's proxy gave no valid answer.") from None
        status = head.partition(b"\r\n")[0].partition(b" ")[2].decode(errors="replace")
        if not status.startswith("2"):
            raise OSError(f"The user's proxy answered {status[:100]}.")
    except BaseException:
        stream.writer.close()
        raise
    return stream


async def _tunnel_through_socks(endpoint: HostAndPort, proxy: UsersProxy) -> Stream:
    # Few users have such a proxy, so the import waits until one does.
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy

    kind = ProxyType.SOCKS4 if proxy.scheme.startswith("socks4") else ProxyType.SOCKS5
    socks = Proxy(kind, proxy.host, proxy.port, username=proxy.username, password=proxy.password)
    try:
        connected: socket.socket = await socks.connect(endpoint.host, endpoint.port)
    except ProxyError as error:
        raise OSError(f"The user's proxy answered: {error}.") from error
    return Stream(*await asyncio.open_connection(sock=connected))
