"""Counts the cards of one feature, from install to commit: python tests/benchmarks/cards.py

The projects are click and zod, as their registries serve them, so this needs the network. Each run
has a new home folder, with empty caches. A scripted model types the commands, and a scripted user
accepts every edit and answers every other card either widely or with "Allow once".

Each task also runs in a draft, with its registry allowed beforehand.

It exits with 1 if a command fails, if the wide answer takes more than three cards, or if the draft
takes anything but one review.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.editor import RICH, Editor
from support.model import edits, runs, uses, writes
from support.programs import free_port
from support.project import Project
from support.sandbox import NOBODY, as_nobody

MAX_CARDS = 3
WIDE_ANSWERS = ("allow_sandboxed", "allow_always", "allow")
REGISTRIES = ["pypi.org", "*.pythonhosted.org", "registry.npmjs.org"]
TOOLS = ("uv==0.13.15", "pre-commit==4.7.0")
SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
PRE_COMMIT_CONFIG = """\
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff
        entry: ruff check
        language: python
        types: [python]
        additional_dependencies: [ruff==0.12.0]
"""
PYTHON_FUNCTION = '''\
def pluralize(count: int, noun: str) -> str:
    """Return the count with its noun."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


'''
PYTHON_TEST = """\
from click.utils import pluralize


def test_pluralize():
    assert pluralize(2, "file") == "2 files"
"""
TYPESCRIPT_FUNCTION = """\
export function pluralize(count: number, noun: string): string {
  return count === 1 ? `${count} ${noun}` : `${count} ${noun}s`;
}

"""
TYPESCRIPT_TEST = """\
import { expect, test } from "vitest";
import { pluralize } from "../util.js";

test("pluralize", () => expect(pluralize(2, "file")).toBe("2 files"));
"""
DEMO_PAGE = """\
<title>demo</title>
<script type="module">
  import { pluralize } from "/src/v4/core/util.ts";
  document.body.textContent = pluralize(2, "file");
</script>
"""


@dataclass(frozen=True)
class Task:
    name: str
    archive_url: Callable[[], str]
    added_files: dict[str, str]  # The repository has these, and the published archive does not.
    script: Callable[[], list]


def click_url():
    index = httpx.get("https://pypi.org/simple/click/").text
    return re.search(r'href="([^"#]*click-8\.3\.0\.tar\.gz)', index)[1]


def zod_url():
    command = ["npm", "view", "zod@4.1.12", "dist.tarball"]
    return subprocess.check_output(command, text=True).strip()


def start_of_work():
    return [
        runs("git status --short && git log --oneline -5 && git remote -v"),
        runs("git switch -c pluralize"),
    ]


def commit(*names):
    return [
        runs("git diff --stat"),
        runs(f"git add {' '.join(names)}"),
        runs("git commit -m 'Add pluralize'", timeout_seconds=300),
        runs('test -z "$(git status --short)" && git log --oneline -1 | grep pluralize'),
    ]


def python_script():
    return [
        *start_of_work(),
        runs("uv --version && sed -n 25,60p pyproject.toml"),
        runs("uv sync --frozen --no-default-groups --group tests", timeout_seconds=300),
        runs("pre-commit install"),
        runs("uv run --no-sync pytest -q tests/test_basic.py"),
        edits("src/click/utils.py", "def make_str(", f"{PYTHON_FUNCTION}def make_str("),
        writes("tests/test_pluralize.py", PYTHON_TEST),
        runs("uv run --no-sync pytest -q tests/test_pluralize.py tests/test_basic.py"),
        runs("pre-commit run --files src/click/utils.py", timeout_seconds=300),
        runs("uv build --wheel --out-dir /tmp/dist && ls /tmp/dist"),
        *commit("src/click/utils.py", "tests/test_pluralize.py"),
    ]


def typescript_script():
    port = free_port()
    source = "src/v4/core/util.ts"
    test = "src/v4/core/tests/pluralize.test.ts"
    anchor = "export function nullish("

    def open_as_the_user():
        assert "demo" in httpx.get(f"http://localhost:{port}/", trust_env=False).text

    return [
        *start_of_work(),
        runs("node --version && jq -r .version package.json"),
        runs("npm install -D vitest@3 vite@6 typescript@5", timeout_seconds=300),
        runs("npx vitest run src/v4/core/tests/extend.test.ts"),
        edits(source, anchor, TYPESCRIPT_FUNCTION + anchor),
        writes(test, TYPESCRIPT_TEST),
        writes("index.html", DEMO_PAGE),
        runs(f"npx vitest run {test}"),
        runs(
            f"npx tsc --noEmit --strict --skipLibCheck --target es2022 --module nodenext {source}"
        ),
        runs(f"npx vite --port {port} --strictPort", background=True),
        runs(f"curl -fsS --retry 20 --retry-all-errors --retry-delay 1 http://localhost:{port}/"),
        runs("sleep 1"),
        uses("jobs", action="stop", id="command-1").after(open_as_the_user),
        runs("npx vite build"),
        *commit(source, test, "index.html", "package.json", "package-lock.json"),
    ]


TASKS = [
    Task(
        "click: uv, pytest, pre-commit",
        click_url,
        {".gitignore": ".venv/\n__pycache__/\n", ".pre-commit-config.yaml": PRE_COMMIT_CONFIG},
        python_script,
    ),
    Task(
        "zod: npm, vitest, tsc, vite",
        zod_url,
        {".gitignore": "node_modules/\ndist/\n"},
        typescript_script,
    ),
]


def check_out(project, task):
    """Make a git repository of the published project."""
    data = httpx.get(task.archive_url(), follow_redirects=True).content
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:
            if member.isfile():
                project.add({member.name.partition("/")[2]: archive.extractfile(member).read()})
    project.add(task.added_files)
    (project.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    project.git("init", "-b", "main")
    project.git("add", "-A")
    project.git("commit", "-m", "Import the release")


def answer_cards(editor, preferred_answers):
    """Answer until the turn ends, and return the kinds of the cards that were not edits."""
    kinds = []
    while True:
        editor.until(lambda: editor.cards or editor.events("turn_end"), seconds=400)
        if editor.events("turn_end"):
            return kinds
        card = editor.card()
        decisions = {option["id"]: option["decision"] for option in card["options"]}
        if card["kind"] == "edit":
            editor.answer(**decisions["allow"])
        else:
            kinds.append(card["kind"])
            editor.answer(**next(decisions[id] for id in preferred_answers if id in decisions))


def review_draft(editor):
    """Apply the draft, and return the outcomes of the tests that its review shows."""
    summary = editor.answer("allow")["draft"]["summary"]
    editor.until(lambda: any(each["applied_as"] for each in editor.events("draft")))
    assert editor.project.git("status", "--short")
    return summary["commands"]


def play(task, *, tools, preferred_answers, is_ordinary_user, in_draft=False):
    """Return the kinds of the cards, and the results of the calls."""
    # The sandbox has a /tmp of its own, and so would not see the tools in the real one.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder))
        project.env["PATH"] = f"{tools / 'bin'}{os.pathsep}{project.env['PATH']}"
        for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"):
            project.env[name] = SYSTEM_CERTIFICATES
        check_out(project, task)
        if in_draft:
            project.configure_user(draft=True, sandbox={"allowed_hosts": REGISTRIES})
        if is_ordinary_user:
            project.prefix = as_nobody()
            subprocess.run(["chown", "-Rh", f"{NOBODY}:{NOBODY}", folder], check=True)
        try:
            editor = Editor(project, RICH)
            script = task.script()
            editor.chat(*script)
            kinds = answer_cards(editor, preferred_answers)
            assert editor.finish()["reason"] == "done"
            assert not editor.events("retry"), "The user could not open the server."
            results = editor.events("tool_end")
            assert len(results) == len(script)
            if in_draft:
                assert not project.git("status", "--short")
                assert review_draft(editor)
            return kinds, results
        finally:
            project.close()


def install_tools(folder):
    folder.chmod(0o755)
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *TOOLS], check=True)


def measure(task, tools, is_ordinary_user):
    """Print the task's row, and return whether it meets the target."""
    options = {"tools": tools, "is_ordinary_user": is_ordinary_user}
    started = time.monotonic()
    wide, results = play(task, preferred_answers=WIDE_ANSWERS, **options)
    seconds = time.monotonic() - started
    narrow, narrow_results = play(task, preferred_answers=["allow"], **options)
    drafted, draft_results = play(task, preferred_answers=["allow"], in_draft=True, **options)
    all_results = results + narrow_results + draft_results
    failed = [end for end in all_results if end["status"] != "ok" or end.get("exit_code")]
    commands = sum(end["tool"] == "bash" for end in results)
    cards = f"{len(wide)} ({', '.join(wide)})"
    cells = [task.name, commands, cards, len(narrow), len(drafted), len(failed), round(seconds)]
    print(f"| {' | '.join(map(str, cells))} |")
    for end in failed:
        print(end["output"], file=sys.stderr)
    return not failed and not drafted and len(wide) <= MAX_CARDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--as-nobody", action="store_true", help="for root: run as another user")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as tools:
        install_tools(Path(tools))
        print("| Project | Commands | Cards, wide | Once each | In a draft | Failed | Seconds |")
        print("|---" * 7 + "|")
        outcomes = [measure(task, Path(tools), arguments.as_nobody) for task in TASKS]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
