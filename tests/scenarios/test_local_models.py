import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil
import pytest

from support.editor import RICH, Editor
from support.programs import need
from support.project import wait_for
from support.tiny_model import tiny_model

NAME = "local/owner/tiny/tiny.gguf"


@pytest.fixture
def hub(project):
    """Serve `hub.data` as Hugging Face does, through a redirect that gives its checksum."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/stored":
                assert self.path == "/owner/tiny/resolve/main/tiny.gguf"
                digest = server.digest or hashlib.sha256(server.data).hexdigest()
                self._head(302, 0, Location="/stored", **{"X-Linked-ETag": f'"{digest}"'})
                return
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self._head(206 if start else 200, len(server.data) - start)
            if self.command == "GET":
                server.starts.append(start)
                self.wfile.write(memoryview(server.data)[start : server.breaks_at])

        do_HEAD = do_GET

        def _head(self, status, size, **headers):
            self.send_response(status)
            for name, value in {"Content-Length": size, **headers}.items():
                self.send_header(name, value)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.data = b"GGUF" * 999
        server.digest = None
        server.breaks_at = None
        server.starts = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        project.forget_model()
        project.env["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        project.env["PATH"] += os.pathsep + str(Path(need("llama-server")).parent)
        yield server
        server.shutdown()


def test_a_download_resumes_and_is_checked(project, hub):
    assert "creor download" in project.turn(flags=["--model", NAME], code=1).stderr
    hub.breaks_at = 1000
    assert "Try again" in project.creor("download", NAME).stderr
    hub.breaks_at = None
    hub.digest = "0" * 64
    assert "not the file" in project.creor("download", NAME).stderr
    hub.digest = None
    assert project.creor("download", NAME).code == 0
    assert hub.starts == [0, 1000, 0]
    # With no model named, Creor chooses the one that was downloaded.
    assert "could not load tiny.gguf" in project.turn(code=1).stderr


def test_a_projects_own_local_model_needs_trust(project, hub):
    project.configure(model=NAME)
    run = project.turn(flags=[], code=2)
    assert f"run the model {NAME}" in run.of_type("notice")[0]["text"]


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_model_is_downloaded_when_the_user_agrees_and_its_server_ends_with_creor(project, hub):
    hub.data = tiny_model().read_bytes()
    project.env |= {"LLAMA_ARG_N_PREDICT": "4", "LLAMA_ARG_THREADS": "1"}
    editor = Editor(project, RICH)
    editor.request("creor/configure", model=NAME)
    editor.chat(prompt="/mode ask")  # This mode gives the model fewer tools to read.
    editor.chat(prompt="Say hello.")
    assert "Download tiny (27" in editor.answer("deny")["title"]
    assert editor.finish()["error"]["fix"] == "model" and hub.starts == []

    editor.chat(prompt="Say hello.")
    editor.answer("allow")
    editor.until(lambda: editor.events("text_delta"), seconds=300)
    assert "% of 27" in editor.events("activity")[0]["text"]
    assert editor.until(lambda: editor.events("usage"), seconds=60)[0]["context_limit"] == 8192
    assert "only 8,192 tokens" in editor.events("notice")[0]["text"]

    children = psutil.Process(editor.server.pid).children(recursive=True)
    [server] = [each for each in children if each.name() == "llama-server"]
    [address] = {each.laddr for each in server.net_connections()}
    assert address.ip == "127.0.0.1"
    url = f"http://127.0.0.1:{address.port}/v1/chat/completions"
    assert httpx.post(url, json={}, trust_env=False).status_code == 401
    editor.server.kill()
    wait_for(lambda: not server.is_running())
