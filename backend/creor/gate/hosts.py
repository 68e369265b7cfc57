"""Judges a sandboxed command's connection to one host."""

from creor.config.consent import Grant
from creor.gate.ruling import Ruling
from creor.gate.state import GateState
from creor.util.hosts import LOCALHOST, HostAndPort, HostPattern, parse_host_pattern

_HOST = "host"  # A grant for a host has this in place of a tool's name.
# Each of these registries serves its index and its files from different hosts.
_HOSTS_OF_ONE_REGISTRY = (
    ("pypi.org", "files.pythonhosted.org"),
    ("index.crates.io", "static.crates.io"),
    ("proxy.golang.org", "sum.golang.org"),
    ("rubygems.org", "index.rubygems.org"),
)


def grant_for_host(pattern: HostPattern) -> Grant:
    return Grant(tool=_HOST, pattern=str(pattern))


def allowed_hosts(state: GateState) -> list[HostPattern]:
    """Return the hosts that need no approval, from creor.json, flags and earlier approvals."""
    if state.config.network == "deny":
        return []
    granted = [grant.pattern for grant in state.grants if grant.tool == _HOST]
    return list(dict.fromkeys(map(parse_host_pattern, [*state.config.allowed_hosts, *granted])))


def local_ports(patterns: list[HostPattern]) -> set[int]:
    """Return the ports of the user's own services among the patterns."""
    return {pattern.port for pattern in patterns if pattern.host == LOCALHOST and pattern.port}


def patterns_to_offer(endpoint: HostAndPort) -> list[HostPattern]:
    """Return what an approval shows and allows: the host, and the others of its registry."""
    for hosts in _HOSTS_OF_ONE_REGISTRY:
        if str(endpoint.pattern) in hosts:
            return [HostPattern(host) for host in hosts]
    return [endpoint.pattern]


def judge_host(state: GateState, endpoint: HostAndPort) -> Ruling:
    if state.config.network == "deny":
        return Ruling("deny", 'creor.json has "network": "deny", which only the user can change.')
    if state.has_network or any(pattern.matches(endpoint) for pattern in allowed_hosts(state)):
        return Ruling("allow", f"{endpoint.pattern} is an allowed host.")
    patterns = patterns_to_offer(endpoint)
    flags = " ".join(f"--allow-host {pattern}" for pattern in patterns)
    return Ruling(
        "ask",
        reason=f"{endpoint.pattern} is not among the sandbox's allowed hosts.",
        remedy=f"{flags}, or sandbox.allowed_hosts in creor.json",
        grants=tuple(map(grant_for_host, patterns)),
    )
