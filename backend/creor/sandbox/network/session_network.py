"""The ways into and out of one sandbox: its proxies, local services and forwarded ports."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from creor.sandbox.namespaces import Namespaces
from creor.sandbox.network.connections import LOOPBACK_ADDRESSES, Acceptor, Stream, relay
from creor.sandbox.network.forwarding import PortForwarder
from creor.util.hosts import LOCALHOST

if TYPE_CHECKING:
    from creor.sandbox.network.proxy import HostPolicy

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# These beat a proxy that the user's .npmrc or .yarnrc.yml names, which is out of reach.
_TOOLS_PROXY_VARIABLES = (
    "npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
)  # fmt: skip
_NOT_PROXIED = "localhost,127.0.0.1,::1,0.0.0.0"


@dataclass
class _Proxy:
    """One port of the proxy. Commands that run together have one each, which tells them apart."""

    port: int
    policy: "HostPolicy"  # After its command, this goes on deciding for what that left running.
    server: asyncio.Server | None = None
    is_in_use: bool = True


class SessionNetwork:
    """Use this once the sandbox has started. On macOS, it shares the user's loopback."""

    def __init__(self, find_namespaces: Callable[[], Namespaces | None]) -> None:
        self._find_namespaces = find_namespaces
        self._acceptor = Acceptor()
        self._proxies: list[_Proxy] = []
        self._services: dict[int, list[asyncio.Server]] = {}  # The keys are ports.
        self._borrowed: dict[object, set[int]] = {}
        self._linking = asyncio.Lock()
        self._own_ports: set[int] = set()
        self._forwarder: PortForwarder | None = None

    @property
    def forwarder(self) -> PortForwarder | None:
        if self._forwarder is None and self._namespaces:
            self._forwarder = PortForwarder(self._namespaces, self._acceptor, self._own_ports)
        return self._forwarder

    @property
    def _namespaces(self) -> Namespaces | None:
        return self._find_namespaces()

    @asynccontextmanager
    async def for_command(self, policy: "HostPolicy") -> AsyncIterator[int]:
        """Yield the port of a proxy that obeys `policy`, and forward the command's servers."""
        proxy = next((each for each in self._proxies if not each.is_in_use), None)
        if proxy is None:
            proxy = await self._start_proxy(policy)
        proxy.policy = policy
        proxy.is_in_use = True
        if self.forwarder:
            self.forwarder.command_started()
        try:
            yield proxy.port
        finally:
            proxy.is_in_use = False
            if self.forwarder:
                self.forwarder.command_ended()

    async def link_services(
        self, lasting: set[int], *, borrower: object, borrowed: set[int]
    ) -> set[int]:
        """Make ports of the sandbox lead to the user's own services, and unlink all others.

        A `borrowed` port is allowed to one command, and stays until its next call leaves it out.
        Return the ports that could not be linked, because a sandboxed process listens on them.
        """
        if self._namespaces is None:
            return set()
        self._borrowed.pop(borrower, None)
        if borrowed:
            self._borrowed[borrower] = borrowed
        async with self._linking:
            ports = lasting.union(*self._borrowed.values())
            self._unlink(self._services.keys() - ports)
            for port in ports - self._services.keys():
                await self._link_service(port)
            return ports - self._services.keys()

    async def close(self) -> None:
        if self.forwarder:
            self.forwarder.close()
        self._unlink(set(self._services))
        for proxy in self._proxies:
            if proxy.server:
                proxy.server.close()
        await self._acceptor.close()

    async def _start_proxy(self, policy: "HostPolicy") -> _Proxy:
        bound = await self._bind(socket.AF_INET, 0)
        proxy = _Proxy(bound.getsockname()[1], policy)
        self._own_ports.add(proxy.port)
        self._proxies.append(proxy)
        proxy.server = await self._acceptor.serve(bound, partial(self._serve_proxy, proxy))
        return proxy

    async def _serve_proxy(self, proxy: _Proxy, client: Stream) -> None:
        # Most commands never connect, so the import waits until one does.
        from creor.sandbox.network.proxy import ProxyConnection

        await ProxyConnection(client, proxy.policy, self._connect_inside).serve()

    async def _connect_inside(self, port: int) -> Stream | None:
        is_a_proxy = any(proxy.port == port for proxy in self._proxies)
        if self.forwarder is None or is_a_proxy:
            return None
        return await self.forwarder.connect_inside(port)

    async def _link_service(self, port: int) -> None:
        try:
            bound = [await self._bind(socket.AF_INET, port)]
        except OSError:
            return
        with suppress(OSError):  # The system may have no IPv6.
            bound.append(await self._bind(socket.AF_INET6, port))
        self._own_ports.add(port)
        handle = partial(_relay_to_service, port)
        self._services[port] = [await self._acceptor.serve(each, handle) for each in bound]

    def _unlink(self, ports: set[int]) -> None:
        for port in ports:
            self._own_ports.discard(port)
            for server in self._services.pop(port):
                server.close()

    async def _bind(self, family: socket.AddressFamily, port: int) -> socket.socket:
        address = (LOOPBACK_ADDRESSES[family], port)
        if self._namespaces is None:
            return socket.create_server(address, family=family)
        return await asyncio.to_thread(self._namespaces.make_socket, family, address)


def with_proxy(environment: dict[str, str], port: int) -> dict[str, str]:
    """Return the environment with Creor's proxy in place of the user's own."""
    url = f"http://127.0.0.1:{port}"
    variables = dict.fromkeys(_PROXY_VARIABLES, url) | {"no_proxy": _NOT_PROXIED}
    variables |= {name.upper(): value for name, value in variables.items()}
    variables |= dict.fromkeys(_TOOLS_PROXY_VARIABLES, url)
    variables["NODE_USE_ENV_PROXY"] = "1"  # Without this, Node's `fetch` ignores the variables.
    # Java ignores them too, so its build tools get options.
    java_options = " ".join(
        f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"
        for scheme in ("http", "https")
    )
    for name in ("MAVEN_OPTS", "GRADLE_OPTS"):
        variables[name] = f"{environment.get(name, '')} {java_options}".strip()
    return environment | variables


async def _relay_to_service(port: int, command: Stream) -> None:
    await relay(command, Stream(*await asyncio.open_connection(LOCALHOST, port)))
