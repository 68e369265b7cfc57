"""Tells the user and the model where the servers that commands have started can be opened."""

import asyncio

from creor.agent.state.turn import Turn
from creor.protocol.events import Notice, Notification
from creor.sandbox.control import CommandControl
from creor.sandbox.network.forwarding import PortForwarder
from creor.sandbox.network.listeners import PortsOfProcesses
from creor.sessions.jobs import Job

_FIRST_LOOK_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 1.5
_MAX_LINKS = 5
# A server that lasts this long is no part of a test, and its job has listed it, if it has one.
_SETTLED_SECONDS = 3
_FIRST_EPHEMERAL_PORT = 32_768  # The system hands these out to programs that ask for any port.


async def watch_servers_of_job(
    turn: Turn, job: Job, *, control: CommandControl, forwarder: PortForwarder | None
) -> None:
    """Keep the job's links up to date until this is cancelled.

    Without a forwarder, the job shares the user's loopback interface.
    """
    finder = PortsOfProcesses()
    pause = _FIRST_LOOK_SECONDS
    told: set[int] = set()
    while True:
        await asyncio.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)
        ports = await asyncio.to_thread(lambda: finder.current(control.processes()))
        users_ports = await _users_ports(sorted(ports)[:_MAX_LINKS], forwarder)
        urls = list(map(_url, users_ports.values()))
        if urls != job.info.urls:
            turn.session.jobs.update(job, urls=urls)
        for port in sorted(users_ports.keys() - told):
            if len(told) < _MAX_LINKS:
                told.add(port)
                text = _describe(job.info.id, port, users_ports[port])
                turn.transcript.show(Notice(level="info", text=text))
                _tell_model_if_moved(turn, text, is_moved=port != users_ports[port])


def announce_other_servers(turn: Turn, forwarder: PortForwarder) -> None:
    """Announce each lasting server that belongs to no job, as after `npm run dev &`."""

    def announce(port: int) -> None:
        users_port = forwarder.users_port(port)
        if users_port is None:
            return
        url = _url(users_port)
        if any(url in job.info.urls for job in turn.session.jobs.running("command")):
            return
        text = _describe("A command", port, users_port)
        turn.transcript.show(Notification(text=text, url=url))
        _tell_model_if_moved(turn, text, is_moved=port != users_port)

    def announce_later(port: int) -> None:
        if port < _FIRST_EPHEMERAL_PORT:
            asyncio.get_running_loop().call_later(_SETTLED_SECONDS, announce, port)

    forwarder.on_forward = announce_later


async def _users_ports(ports: list[int], forwarder: PortForwarder | None) -> dict[int, int]:
    if forwarder is None:
        return {port: port for port in ports}
    if not all(map(forwarder.users_port, ports)):
        await forwarder.update()
    return {port: found for port in ports if (found := forwarder.users_port(port))}


def _describe(subject: str, port: int, users_port: int) -> str:
    text = f"{subject} serves at {_url(users_port)}"
    if port == users_port:
        return text
    return f"{text} outside the sandbox, where its own port {port} is not free."


def _tell_model_if_moved(turn: Turn, text: str, *, is_moved: bool) -> None:
    """The model has read the server's own address, so it needs to hear only of another."""
    if is_moved:
        turn.agent.inbox.append(text)


def _url(port: int) -> str:
    return f"http://localhost:{port}/"
