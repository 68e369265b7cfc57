"""Reaching a model through a company's gateway, proxy and certificates."""

import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import closing

import pytest

from creor.util.addresses import proxy_for
from support.formats import claude, gpt, gpt_calls, gpt_says
from support.model import DONE, Answer, ScriptedModel, refuses, runs, says
from support.project import KEY

USE_RESPONSES = (
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


def use_team(project, model="team/scripted", **settings):
    project.configure_user(providers={"team": {"base_url": project.model.url, **settings}})
    project.env["CREOR_MODEL"] = model


def test_headers_are_sent_and_their_credentials_stay_secret(project):
    headers = {"X-Team": "${TEAM}/${UNIT:-none}", "authorization": "Basic ${PASS}"}
    use_team(project, headers=headers, api_key_env="OPENAI_API_KEY")
    project.env |= {"TEAM": "blue", "PASS": "made-up-password"}
    project.add({"note": "made-up-password"}).turn(runs('echo "$TEAM-$PASS-"; cat note'))
    sent = project.model.headers[0]
    assert sent["x-team"] == "blue/none"
    assert sent.get_all("authorization") == ["Basic made-up-password"]
    assert "blue--\n[provider key]" in project.model.told


@pytest.mark.parametrize(
    ("value", "cause"), [("${MISSING}", "needs $MISSING"), ("a\r\nX-Other: b", "line break")]
)
def test_a_bad_header_stops_only_its_own_provider(project, value, cause):
    use_team(project, headers={"X-Team": value})
    assert cause in project.creor("exec", "go").stderr
    assert not project.model.requests
    assert "openai/scripted" in project.creor("models").stdout


def test_a_new_header_in_a_project_needs_trust_again(project):
    team = {"base_url": project.model.url}
    project.configure(providers={"team": team}).creor("trust")
    project.env["CREOR_MODEL"] = "team/scripted"
    assert project.creor("exec", "go").code == 0
    project.configure(providers={"team": team | {"headers": {"X-Key": "${OPENAI_API_KEY}"}}})
    assert project.creor("exec", "go").code != 0
    assert len(project.model.requests) == 1


def test_the_variables_of_the_vendors_sdks_are_honoured(project):
    project.env |= {"OPENAI_ORG_ID": "org-1", "OPENAI_PROJECT_ID": "proj-1"}
    project.turn()
    project.forget_model()
    project.env |= {
        "ANTHROPIC_BASE_URL": project.model.url.removesuffix("/v1"),
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "ANTHROPIC_WORKSPACE_ID": "wrkspc_1",
        "ANTHROPIC_CUSTOM_HEADERS": "X-One: a:b\r\nX-Two: 2",
    }
    project.configure_user(providers={"anthropic": {"headers": {"x-two": "mine"}}})
    project.turn(claude("Hello."))
    openai, anthropic = project.model.headers
    assert (openai["openai-organization"], openai["openai-project"]) == ("org-1", "proj-1")
    assert (anthropic["authorization"], anthropic["x-api-key"]) == (f"Bearer {KEY}", None)
    assert anthropic["anthropic-workspace-id"] == "wrkspc_1"
    assert (anthropic["x-one"], anthropic.get_all("x-two")) == ("a:b", ["mine"])
    assert "openai-organization" not in anthropic


def test_it_goes_over_to_responses_and_keeps_the_effort(project):
    call = gpt(gpt_calls("call_1", "write", file_path="a", content="a"))
    flags = ["--effort", "high", "--auto", "high"]
    run = project.turn(refuses(400, USE_RESPONSES), call, gpt(gpt_says("Done.")), flags=flags)
    assert project.model.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert project.model.requests[-1]["reasoning"]["effort"] == "high"
    assert project.files() == {"a": b"a"}
    assert not run.of_type("notice")


def test_a_gateway_without_responses_loses_the_effort_or_names_both_causes(project):
    refusals = (refuses(400, USE_RESPONSES), refuses(404, "No such route"))
    run = project.turn(*refusals, says("Hello."), flags=["--effort", "high"])
    assert "reasoning_effort" not in project.model.requests[-1]
    assert "The effort is left out" in run.of_type("notice")[0]["text"]
    said = project.turn(*refusals, code=1).stdout
    assert "use /v1/responses" in said and "No such route" in said


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([refuses(401, "revoked")], "The API key was refused. team answered 401: revoked."),
        ([refuses(429, "slow down", retry_after="90")], "team answered 429: slow down."),
        ([refuses(500, "broken")] * 3, "team answered 500: broken."),
    ],
)
def test_a_refused_list_of_models_gives_its_cause(project, answers, cause):
    use_team(project, "team/")
    project.model.listings.extend(answers)
    assert cause in project.creor("exec", "go").stderr
    assert not project.model.listings


def test_the_list_is_asked_for_again_and_the_choice_stands_for_the_session(project):
    use_team(project, "team/")
    project.model.listings.append(refuses(503, "starting"))
    project.turn()
    project.model.names.insert(0, "newcomer")
    project.turn(flags=["--continue"])
    project.turn()
    models = [request["model"] for request in project.model.requests]
    assert models == ["scripted", "scripted", "newcomer"]


@pytest.mark.parametrize("status", [400, 403, 404])
@pytest.mark.parametrize("in_json", [False, True])
def test_a_gateways_page_is_never_shown_as_html(project, status, in_json):
    page = "<!DOCTYPE html><html><head><title>Ask IT &amp; wait</title><style>p{}</style></head>"
    answer = refuses(status, f"Upstream: {page}") if in_json else Answer([page.encode()], status)
    said = project.turn(answer, code=1).error
    assert '"Ask IT & wait"' in said and "<" not in said


def test_an_error_in_the_form_of_a_stream_is_read(project):
    answer = Answer([{"error": {"message": "Bad model"}}, DONE], 400)
    assert project.turn(answer, code=1).error == "openai answered 400: Bad model."


def test_a_companys_certificate_is_named_as_the_cause_until_it_is_trusted(project, tmp_path):
    certificate, key = tmp_path / "store/company.pem", tmp_path / "key.pem"
    certificate.parent.mkdir()
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=company"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", certificate.parent], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with closing(ScriptedModel(tls)) as server:
        project.env["OPENAI_BASE_URL"] = server.url
        said = project.creor("exec", "go").stderr
        assert "certificate is not trusted (self-signed certificate)" in said
        assert "Start the server" not in said
        # OpenSSL takes the first of these as the place of the system's store.
        stores = {"SSL_CERT_DIR": certificate.parent, "NODE_EXTRA_CA_CERTS": certificate}
        for variable, path in stores.items():
            project.env[variable] = str(path)
            assert project.creor("exec", "go").code == 0
            del project.env[variable]


def test_a_socks_proxy_carries_the_request(project):
    asked_for = []

    class Socks(socketserver.StreamRequestHandler):
        """This leads every name to the scripted model."""

        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            asked_for.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2])
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(project.model.server_address) as model:
                threading.Thread(target=copy, args=(model, self.request), daemon=True).start()
                copy(self.request, model)

    def copy(source, target):
        while data := source.recv(2**16):
            target.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        project.env |= {
            "OPENAI_BASE_URL": "http://model.test/v1",
            "all_proxy": f"socks://127.0.0.1:{proxy.server_address[1]}",
            "NO_PROXY": "fd00::/8, [::1], *.other.test",
        }
        project.turn(says("Hello."))
        proxy.shutdown()
    assert set(asked_for) == {b"model.test"}


def test_a_proxy_that_is_no_url_is_named_without_its_password(project):
    project.env |= {"OPENAI_BASE_URL": "http://model.test/v1", "HTTP_PROXY": "ftp://a:hunter2@p"}
    said = project.creor("exec", "go").stderr
    assert "HTTP_PROXY or ALL_PROXY is not" in said and "hunter2" not in said


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("10.0.0.0/8", "https://10.1.2.3:8443/v1", True),
        ("10.0.0.0/8", "https://11.1.2.3/v1", False),
        ("a.test, fd00::/8", "https://[fd12::1]/v1", True),
        (".corp.test", "https://user:word@llm.corp.test/v1", True),
        ("*.corp.test", "https://llm.corp.test/v1", True),
        ("corp.test", "https://notcorp.test/v1", False),
        ("llm.test:8443", "https://llm.test:8443/v1", True),
        ("*", "https://llm.test/v1", True),
        ("a.test", "https://localhost:8443/v1", True),
    ],
)
def test_no_proxy_as_people_write_it(monkeypatch, no_proxy, url, is_direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_for(url) == (None if is_direct else "http://proxy.test:3128")


def test_a_fallback_model_finishes_the_turn_of_an_outage(project):
    project.configure(fallback_model="openai/spare")
    outage = refuses(529, "Overloaded", retry_after_ms="1")
    run = project.turn(outage, outage, outage, runs("true"), says("Done."))
    project.turn(flags=["--continue"])
    models = [request["model"] for request in project.model.requests]
    assert models == [*["scripted"] * 3, "spare", "spare", "scripted"]
    assert "openai/spare finishes this turn" in run.of_type("notice")[0]["text"]


def test_an_outage_without_a_fallback_offers_one(project):
    run = project.turn(refuses(429, "Limit", retry_after="3600"), code=1)
    assert "`fallback_model`" in run.error
