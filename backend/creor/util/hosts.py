"""Parses and matches hosts with ports, such as `*.example.com` and `localhost:5432`."""

import ipaddress
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

LOCALHOST = "localhost"
_NAMES_OF_LOCALHOST = (LOCALHOST, "127.0.0.1", "::1")
_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^\s:/@\[\]]+))(?::([0-9]{1,5}))?")
_NAME = re.compile(r"[a-z0-9_*][a-z0-9_*.-]{0,252}")
_WEB_PORTS = (80, 443)


class HostPattern(NamedTuple):
    """A host, in which `*` stands for any text. Without a port, it matches every port."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        if self.port is None:
            return host
        return f"{host}:{self.port}"

    def matches(self, endpoint: "HostAndPort") -> bool:
        if self.port not in (None, endpoint.port):
            return False
        if endpoint.is_local or is_ip_address(endpoint.host):
            return self.host == endpoint.host  # No wildcard stands for an address.
        return fnmatchcase(endpoint.host, self.host)


class HostAndPort(NamedTuple):
    """The host and the port of one connection."""

    host: str
    port: int

    def __str__(self) -> str:
        return str(HostPattern(self.host, self.port))

    @property
    def is_local(self) -> bool:
        return self.host == LOCALHOST

    @property
    def pattern(self) -> HostPattern:
        """Return the pattern that a person would write, which leaves out the usual web ports."""
        if self.port in _WEB_PORTS and not self.is_local:
            return HostPattern(self.host)
        return HostPattern(self.host, self.port)


def parse_host_pattern(text: str) -> HostPattern:
    """Raise ValueError, with a message for the user, if the text is not `HOST` or `HOST:PORT`."""
    pattern = _parse(text)
    if pattern.host == LOCALHOST and pattern.port is None:
        raise ValueError(f'"{text}" needs the port of one service, as in "localhost:5432".')
    return pattern


def parse_endpoint(text: str, *, default_port: int) -> HostAndPort:
    """Raise ValueError if the text does not name exactly one host."""
    host, port = _parse(text)
    if "*" in host:
        raise ValueError(f'"{text}" has a wildcard. Name one host.')
    return HostAndPort(host, port or default_port)


def is_ip_address(host: str) -> bool:
    with suppress(ValueError):
        ipaddress.ip_address(host)
        return True
    return False


def _parse(text: str) -> HostPattern:
    problem = ValueError(
        f'"{text}" is not a host. Write HOST or HOST:PORT with no scheme or path, as in '
        '"pypi.org", "*.example.com" or "localhost:5432".'
    )
    match = _HOST_AND_PORT.fullmatch(text.strip().lower())
    if not match:
        raise problem
    address, name, port_text = match.groups()
    try:
        if address:
            host = str(ipaddress.IPv6Address(address))
        else:
            host = name.removesuffix(".").encode("idna").decode()
    except ValueError:
        raise problem from None
    port = int(port_text) if port_text else None
    has_valid_port = port is None or 0 < port < 2**16
    if not has_valid_port or not (address or _NAME.fullmatch(host)):
        raise problem
    if host in _NAMES_OF_LOCALHOST:
        host = LOCALHOST
    return HostPattern(host, port)
