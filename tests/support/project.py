"""A folder to work in, and the real `creor` run in it with a clean environment."""

import base64
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support.formats import check_messages, check_responses
from support.model import ScriptedModel, check_history

CREOR = str(Path(sys.executable).with_name("creor"))
CHECKOUT = Path(__file__).parents[2]
KEY = "sk-made-up-for-the-tests"
# This token is made up. It is split so that secret scanners pass this file.
TOKEN = "ghp_" + "Zq7Lm2Xc9Vb4Nk1Rt8Yw3Hs6Jd0Pf5Ga2Ue7"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
EVERYTHING = ("--auto", "high", "--trust")  # These flags let a turn run without approvals.


def documented_set_up(language):
    """Return the first code block in that language from docs/lsp.md."""
    page = (CHECKOUT / "docs/lsp.md").read_text()
    return page.split(f"```{language}\n")[1].split("```")[0]


def wait_for(condition, seconds=20):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


@dataclass
class Run:
    """A finished `creor` command. With `--json`, its output is a list of events."""

    code: int
    stdout: str
    stderr: str

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def statuses(self):
        return [event["status"] for event in self.of_type("tool_end")]

    @property
    def error(self):
        return self.events[-1]["error"]["message"]

    @property
    def last(self):
        """Return the result of the last tool call."""
        return self.of_type("tool_end")[-1]


class Project:
    """A workspace with its own home folder and scripted model. `project / name` is a path in it."""

    def __init__(self, folder, forker=None):
        self.folder = folder.resolve()
        self._forker = forker
        # Every test thus covers a space and a letter beyond ASCII.
        self.root = self.folder / "my prøject"
        self.home = self.folder / "home"
        self.state = self.folder / "creor-home"
        self.root.mkdir()
        self.home.mkdir()
        self.model = ScriptedModel()
        # This port is bound but never listens, so no test looks for a model on a port of others.
        self._closed_port = socket.socket()
        self._closed_port.bind(("127.0.0.1", 0))
        self.nowhere = f"http://127.0.0.1:{self._closed_port.getsockname()[1]}"
        self.env = {
            "PATH": os.pathsep.join(
                [str(Path(sys.base_prefix, "bin")), "/usr/local/bin", os.defpath]
            ),
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "CREOR_HOME": str(self.state),
            "CREOR_MODEL": "openai/scripted",
            "OPENAI_BASE_URL": self.model.url,
            "OPENAI_API_KEY": KEY,
            "OLLAMA_HOST": self.nowhere,
            "LMSTUDIO_BASE_URL": self.nowhere,
            "LLAMA_SERVER_BASE_URL": self.nowhere,
        }
        self._started = []
        self.owner = None  # With a user ID here, the folders go to that user before each run.
        self.program = CREOR
        self.prefix = []  # Creor is run under this command, if there is one.

    def __truediv__(self, name):
        return self.root / name

    def add(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def configure(self, **settings):
        return self.add({"creor.json": json.dumps(settings)})

    def configure_user(self, **settings):
        self.state.mkdir(exist_ok=True)
        (self.state / "creor.json").write_text(json.dumps(settings))

    def forget_model(self):
        for name in ("CREOR_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
            del self.env[name]

    def files(self):
        """Return the bytes of every file outside .git, by its relative path."""
        paths = (
            path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts
        )
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def git(self, *arguments, cwd="."):
        command = ["git"]
        for setting in ("user.name=test", "user.email=test@example.com", "safe.directory=*"):
            command += ["-c", setting]
        command += arguments
        return subprocess.run(
            command, cwd=self / cwd, env=self.env, check=True, capture_output=True
        ).stdout

    def creor(self, *arguments, stdin="", **options):
        """Run a command to its end. A traceback fails the test."""
        if self.owner:
            subprocess.run(["chown", "-Rh", f"{self.owner}:{self.owner}", self.folder], check=True)
        with (
            tempfile.TemporaryFile() as input_file,
            tempfile.TemporaryFile() as output_file,
            tempfile.TemporaryFile() as error_file,
        ):
            input_file.write(stdin.encode())
            input_file.seek(0)
            process = self.start(
                *arguments, stdin=input_file, stdout=output_file, stderr=error_file, **options
            )
            code = process.wait(60)
            output_file.seek(0)
            error_file.seek(0)
            run = Run(code, output_file.read().decode(), error_file.read().decode())
        assert "Traceback" not in run.stderr, run.stderr
        return run

    def turn(self, *answers, flags=EVERYTHING, prompt="go", code=0, **options):
        """Run one turn of `creor exec` in which the model gives these answers."""
        self.model.will(*answers)
        run = self.creor("exec", "--json", *flags, prompt, **options)
        assert run.code == code, run.stderr
        return run

    def start(self, *arguments, **options):
        """Start Creor, by forking where that can be done. By default its streams are pipes."""
        is_plain_creor = not self.prefix and self.program == CREOR
        sets_only_streams = options.keys() <= {"stdin", "stdout", "stderr"}
        can_fork = self._forker and is_plain_creor and sets_only_streams
        if not can_fork:
            return self.spawn(*arguments, **{"stdin": subprocess.PIPE} | options)
        process = self._forker.start(arguments, cwd=self.root, env=self.env, **options)
        self._started.append(process)
        return process

    def spawn(self, *arguments, **options):
        """Start Creor from cold, as a user's shell does."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE} | options
        command = [*self.prefix, self.program, *arguments]
        process = subprocess.Popen(command, cwd=self.root, env=self.env, **options)
        self._started.append(process)
        return process

    def close(self):
        """End what was started, and check that every request to the model was well formed."""
        for process in self._started:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()
        self.model.close()
        self._closed_port.close()
        checks = {"/v1/messages": check_messages, "/v1/responses": check_responses}
        for path, request in zip(self.model.paths, self.model.requests, strict=False):
            checks.get(path, check_history)(request)
