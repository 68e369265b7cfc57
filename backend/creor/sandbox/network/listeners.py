"""Finds the TCP ports on which programs listen."""

import os
import socket
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_TABLES = {socket.AF_INET: "tcp", socket.AF_INET6: "tcp6"}
_LISTENING = "0A"
_REREAD_SECONDS = 3


class Listener(NamedTuple):
    family: socket.AddressFamily
    address: str
    port: int
    inode: int


class ListenerTable:
    """The listeners in the network of one Linux process. Its method blocks."""

    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}/net")
        self._listeners: list[Listener] = []
        self._socket_counts: list[str] = []
        self._read_at = 0.0

    def current(self) -> list[Listener]:
        """Reading the table takes many milliseconds, so it waits until the socket counts change."""
        counts = self._count_sockets()
        if counts != self._socket_counts or time.monotonic() - self._read_at > _REREAD_SECONDS:
            self._socket_counts = counts
            self._read_at = time.monotonic()
            self._listeners = [each for family in _TABLES for each in self._read(family)]
        return self._listeners

    def _count_sockets(self) -> list[str]:
        lines = self._lines("sockstat") + self._lines("sockstat6")
        return [line.split()[2] for line in lines if line.startswith("TCP")]

    def _read(self, family: socket.AddressFamily) -> list[Listener]:
        listeners = []
        for line in self._lines(_TABLES[family])[1:]:
            columns = line.split()
            if columns[3] == _LISTENING:
                address, port = columns[1].split(":")
                listener = Listener(
                    family, _address_of(family, address), port=int(port, 16), inode=int(columns[9])
                )
                listeners.append(listener)
        return listeners

    def _lines(self, name: str) -> list[str]:
        try:
            return (self._folder / name).read_text().splitlines()
        except OSError:  # The process has ended, or the system has no IPv6.
            return []


class PortsOfProcesses:
    """Finds the ports on which some processes listen, in whichever network. Its method blocks."""

    def __init__(self) -> None:
        self._inodes: set[int] = set()
        self._ports: set[int] = set()

    def current(self, processes: list[psutil.Process]) -> set[int]:
        if sys.platform != "linux":
            return {port for process in processes for port in _ports_by_psutil(process)}
        inodes_by_pid = {process.pid: _socket_inodes(process.pid) for process in processes}
        inodes = {inode for each in inodes_by_pid.values() for inode in each}
        # A socket that was seen before it listened must be looked up again.
        if inodes != self._inodes or not self._ports:
            owner = next((pid for pid, each in inodes_by_pid.items() if each), None)
            listeners = ListenerTable(owner).current() if owner else []
            self._inodes = inodes
            self._ports = {listener.port for listener in listeners if listener.inode in inodes}
        return self._ports


def ports_on_this_machine() -> set[int]:
    """Return the ports on which the user's own programs listen, outside any sandbox."""
    if sys.platform == "linux":
        return {listener.port for listener in ListenerTable(os.getpid()).current()}
    return set()  # Elsewhere, a command shares the user's loopback interface.


def _address_of(family: socket.AddressFamily, hexadecimal: str) -> str:
    """The kernel prints an address as 32-bit numbers, each in the processor's byte order."""
    words = (int(hexadecimal[start : start + 8], 16) for start in range(0, len(hexadecimal), 8))
    return socket.inet_ntop(family, b"".join(word.to_bytes(4, sys.byteorder) for word in words))


def _socket_inodes(pid: int) -> set[int]:
    inodes = set()
    with suppress(OSError):
        for entry in list(os.scandir(f"/proc/{pid}/fd")):
            with suppress(OSError):
                target = os.readlink(entry.path)
                if target.startswith("socket:["):
                    inodes.add(int(target.removeprefix("socket:[").removesuffix("]")))
    return inodes


def _ports_by_psutil(process: psutil.Process) -> Iterable[int]:
    with suppress(psutil.Error):
        for connection in process.net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN:
                yield connection.laddr.port
