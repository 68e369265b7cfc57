"""Forwards each port on which a sandboxed command listens to the user's loopback interface."""

import asyncio
import errno
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from creor.sandbox.namespaces import Namespaces
from creor.sandbox.network.connections import LOOPBACK_ADDRESSES, Acceptor, Stream, relay
from creor.sandbox.network.listeners import Listener, ListenerTable

MAX_PORTS = 32
_POLL_SECONDS = 0.25
_ANY_ADDRESS = ("0.0.0.0", "::")
_ERRORS_WITHOUT_IPV6 = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)


@dataclass(frozen=True)
class _Forward:
    users_port: int
    servers: list[asyncio.Server]


class PortForwarder:
    """Watches one sandbox for as long as anything runs in it."""

    def __init__(self, namespaces: Namespaces, acceptor: Acceptor, own_ports: set[int]) -> None:
        """Creor itself listens on `own_ports` in the sandbox, so those are not forwarded."""
        self.on_forward: Callable[[int], None] = lambda port: None
        self._namespaces = namespaces
        self._acceptor = acceptor
        self._own_ports = own_ports
        self._table = ListenerTable(namespaces.holder_pid)
        self._listeners: dict[int, Listener] = {}
        self._forwards: dict[int, _Forward] = {}
        self._updating = asyncio.Lock()
        self._watching: asyncio.Task[None] | None = None
        self._command_count = 0

    def users_port(self, port: int) -> int | None:
        """Return where the user reaches a port of the sandbox. It differs if theirs was taken."""
        forward = self._forwards.get(port)
        return forward.users_port if forward else None

    def is_forwarded_to(self, users_port: int) -> bool:
        return any(forward.users_port == users_port for forward in self._forwards.values())

    def command_started(self) -> None:
        self._command_count += 1
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())

    def command_ended(self) -> None:
        self._command_count -= 1

    async def update(self) -> None:
        """Forward the ports that are new, and release those that have closed."""
        async with self._updating:
            listeners = await asyncio.to_thread(self._table.current)
            self._listeners = {
                each.port: each for each in listeners if each.port not in self._own_ports
            }
            self._release(self._forwards.keys() - self._listeners.keys())
            for port in sorted(self._listeners.keys() - self._forwards.keys()):
                if len(self._forwards) < MAX_PORTS:
                    await self._forward(port)

    async def connect_inside(self, port: int) -> Stream | None:
        """Connect to a port in the sandbox, or return None if nothing there accepts that."""
        addresses = list(LOOPBACK_ADDRESSES.items())
        listener = self._listeners.get(port)
        if listener and listener.address not in _ANY_ADDRESS:
            addresses.insert(0, (listener.family, listener.address))
        for family, address in addresses:
            with suppress(OSError), ExitStack() as on_failure:
                inside = await asyncio.to_thread(self._namespaces.make_socket, family)
                on_failure.enter_context(inside).setblocking(False)
                await asyncio.get_running_loop().sock_connect(inside, (address, port))
                on_failure.pop_all()
                return Stream(*await asyncio.open_connection(sock=inside))
        return None

    def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        self._release(set(self._forwards))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._command_count or self._namespaces.has_processes():
                await self.update()
            else:
                self._release(set(self._forwards))
                return

    async def _forward(self, port: int) -> None:
        try:
            bound = _bind_on_loopback(port)
        except OSError:
            try:
                bound = _bind_on_loopback(0)
            except OSError:
                return  # The next look tries again.
        handle = partial(self._relay_inside, port)
        users_port = bound[0].getsockname()[1]
        servers = [await self._acceptor.serve(each, handle) for each in bound]
        self._forwards[port] = _Forward(users_port, servers)
        self.on_forward(port)

    async def _relay_inside(self, port: int, user: Stream) -> None:
        if server := await self.connect_inside(port):
            await relay(user, server)

    def _release(self, ports: set[int]) -> None:
        for port in ports:
            for server in self._forwards.pop(port).servers:
                server.close()


def _bind_on_loopback(port: int) -> list[socket.socket]:
    """Listen on both loopback addresses, so that `localhost` never means two different servers."""
    bound = [socket.create_server((LOOPBACK_ADDRESSES[socket.AF_INET], port))]
    address = (LOOPBACK_ADDRESSES[socket.AF_INET6], bound[0].getsockname()[1])
    try:
        bound.append(socket.create_server(address, family=socket.AF_INET6))
    except OSError as error:
        if error.errno not in _ERRORS_WITHOUT_IPV6:
            bound[0].close()
            raise
    return bound
