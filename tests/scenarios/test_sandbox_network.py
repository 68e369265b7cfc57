"""Which hosts a sandboxed command reaches, with nobody to ask, and how its servers are reached."""

import sys

import httpx
import pytest

from support.model import runs, says
from support.programs import free_port
from support.project import wait_for
from support.sandbox import MEDIUM, fetch, outputs, python
from support.web import echo_service, is_listening, site, socks_proxy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


@pytest.fixture
def remote():
    with site() as server:
        yield server


@pytest.fixture
def company_proxy(project):
    with site("127.0.0.1") as server:
        address = f"http://ann:p%40ss@{server.address}"
        project.env |= {"HTTP_PROXY": address, "HTTPS_PROXY": address}
        yield server


def through_the_proxy(*lines):
    """Return a command that talks to the proxy as the connection `c`."""
    setup = "import http.client as h, os; c = h.HTTPConnection(os.environ['HTTP_PROXY'][7:])"
    return python("; ".join([setup, *lines]))


def tunnel_to(host):
    return through_the_proxy(
        f"c.set_tunnel('{host}')", "c.request('GET', '/inside')", "print(c.getresponse().read())"
    )


def test_an_allowed_host_is_reached_and_another_is_not(project_of_each_user, remote):
    project = project_of_each_user
    project.configure(sandbox={"allowed_hosts": [remote.address]})
    with site() as other:
        allowed, refused = outputs(
            project, fetch(f"http://{remote.address}/a?b=1"), fetch(f"http://{other.address}/")
        )
        assert other.requests == []
    assert allowed.strip() == "served GET /a?b=1"
    assert f"--allow-host {other.address}" in refused


def test_a_refusal_reaches_the_user_too(project, remote):
    run = project.turn(runs(fetch(f"http://{remote.address}/")), flags=MEDIUM)
    assert f"--allow-host {remote.address}" in run.of_type("notice")[0]["text"]


def test_the_flag_allows_a_host_for_one_run(project, remote):
    command = tunnel_to(remote.address)
    assert (
        "served GET /inside"
        in outputs(project, command, flags=[*MEDIUM, "--allow-host", remote.address])[0]
    )
    assert "403" in outputs(project, command)[0]


def test_a_flag_that_names_no_host_is_bad_usage(project):
    run = project.creor("exec", "--allow-host", "https://pypi.org/simple", "go")
    assert run.code == 2
    assert "no scheme or path" in run.stderr


def test_the_hosts_of_an_untrusted_project_are_ignored(project, remote):
    project.configure(sandbox={"allowed_hosts": [remote.address]})
    outputs(project, fetch(f"http://{remote.address}/"), flags=["--auto", "medium"])
    assert remote.requests == []


def test_a_denied_network_beats_every_allowed_host(project, remote):
    with site("127.0.0.1") as local:
        hosts = [remote.address, f"localhost:{local.port}"]
        project.configure(sandbox={"network": "deny", "allowed_hosts": hosts})
        outputs(project, *(fetch(f"http://{host}/") for host in hosts))
        assert remote.requests == local.requests == []


def test_a_large_body_arrives_whole(project, remote):
    project.configure(sandbox={"allowed_hosts": [remote.address]})
    url = f"http://{remote.address}/"
    code = f"import urllib.request as r; print(len(r.urlopen('{url}', bytes(5000000)).read()))"
    assert outputs(project, python(code)) == [str(5_000_000 + len("served POST / "))]


def test_the_users_own_proxy_carries_the_requests(project, company_proxy):
    project.configure(sandbox={"allowed_hosts": ["*.example.test"]})
    plain, tunnelled, variables = outputs(
        project, fetch("http://a.example.test/x"), tunnel_to("b.example.test:443"), "env"
    )
    assert plain.strip() == "served GET http://a.example.test/x"
    assert "served GET /inside" in tunnelled
    connect_line, headers = company_proxy.requests[1]
    assert connect_line == "CONNECT b.example.test:443 HTTP/1.1"
    assert headers["Proxy-Authorization"] == "Basic YW5uOnBAc3M="
    assert "p%40ss" not in variables


def test_no_proxy_exempts_a_host_from_the_users_proxy(project, company_proxy, remote):
    project.env["NO_PROXY"] = f"localhost,{remote.server_address[0]}"
    project.configure(sandbox={"allowed_hosts": [remote.address]})
    outputs(project, fetch(f"http://{remote.address}/"))
    assert (len(remote.requests), company_proxy.requests) == (1, [])


def test_the_model_learns_what_the_users_proxy_answered(project, company_proxy):
    project.configure(sandbox={"allowed_hosts": ["refused.test"]})
    assert "The user's proxy answered 407" in outputs(project, tunnel_to("refused.test:443"))[0]


def test_one_connection_cannot_go_on_to_a_second_host(project, company_proxy):
    project.configure(sandbox={"allowed_hosts": ["good.test"]})
    command = through_the_proxy(
        "c.request('GET', 'http://good.test/')",
        "c.getresponse().read()",
        "c.request('GET', 'http://bad.test/')",
        "c.getresponse()",
    )
    outputs(project, command)
    assert [line for line, _ in company_proxy.requests] == ["GET http://good.test/ HTTP/1.1"]


def test_a_socks_proxy_is_honoured(project):
    project.configure(sandbox={"allowed_hosts": ["far.test"]})
    with socks_proxy() as proxy:
        project.env["ALL_PROXY"] = f"socks5h://{proxy.address}"
        project.env["NO_PROXY"] = "127.0.0.1"
        assert outputs(project, fetch("http://far.test/")) == ["socks reached far.test"]


def test_a_name_that_leads_to_this_machine_is_refused(project):
    project.configure(sandbox={"allowed_hosts": ["*"]})
    with site("127.0.0.1") as local:
        # The C library reads this name as the address 127.0.0.1.
        [told] = outputs(project, tunnel_to(f"0x7f.1:{local.port}"))
        assert local.requests == []
    assert "leads to this machine" in told


def talk_to(port):
    return python(
        f"import socket; s = socket.create_connection(('localhost', {port})); "
        "s.sendall(b'there'); s.shutdown(1); print(s.makefile().read())"
    )


def test_a_local_service_is_reached_over_plain_tcp(project_of_each_user):
    project = project_of_each_user
    with echo_service() as named, echo_service() as other:
        project.configure(sandbox={"allowed_hosts": [f"localhost:{named.port}"]})
        reached, refused = outputs(project, talk_to(named.port), talk_to(other.port))
    assert reached == "hello there"
    assert f"--allow-host localhost:{other.port}" in refused


def test_a_refused_connection_that_names_no_port_gets_a_hint(project):
    project.add({"check.sh": talk_to(free_port())})
    assert "has a localhost of its own" in outputs(project, "sh check.sh")[0]


def test_a_command_that_asks_for_the_network_never_runs_with_none(project):
    run = project.turn(runs("touch ran", network=True), flags=MEDIUM)
    assert run.statuses == ["denied"]
    assert "--allow-host" in run.last["output"]
    assert not (project / "ran").exists()


def test_a_command_that_gets_only_the_allowed_hosts_is_told_so(project):
    run = project.turn(runs("touch ran", network=True), flags=[*MEDIUM, "--allow-host", "a.test"])
    assert "only the allowed hosts" in run.last["output"]
    assert (project / "ran").exists()


def test_a_host_that_the_model_names_is_judged_before_the_command(project):
    run = project.turn(runs("touch ran", hosts=["pypi.org"]), flags=MEDIUM)
    assert "--allow-host pypi.org --allow-host files.pythonhosted.org" in run.last["output"]
    assert not (project / "ran").exists()


def page_at(port):
    wait_for(lambda: is_listening(port))
    return httpx.get(f"http://127.0.0.1:{port}/page.txt", trust_env=False).text


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0", "::1"])
def test_the_user_reaches_a_server_until_the_session_ends(project_of_each_user, address):
    project = project_of_each_user.add({"page.txt": "my page"})
    port = free_port()
    pages = []
    project.turn(
        runs(f"python3 -m http.server -b {address} {port}", background=True),
        says("It runs.").after(lambda: pages.append(page_at(port))),
        flags=MEDIUM,
    )
    assert pages == ["my page"]
    assert not is_listening(port)


def test_a_port_is_released_when_its_server_stops(project):
    project.add({"page.txt": ""})
    port = free_port()
    seen = []
    project.turn(
        runs(f"python3 -m http.server {port} >/dev/null 2>&1 & echo $! > pid"),
        runs("kill $(cat pid)").after(lambda: seen.append(page_at(port))),
        says("Done.").after(lambda: seen.append(wait_for(lambda: not is_listening(port)))),
        flags=MEDIUM,
    )
    assert seen == ["", True]
