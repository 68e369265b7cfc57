"""recall@5 of code search on the installed httpx: python tests/benchmarks/search_quality.py"""

import ast
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))

from creor.config.home import Home
from creor.intel.search import index, model_files
from support.search import searching

ROWS = Path(__file__).with_name("httpx_questions.tsv").read_text().splitlines()[1:]
QUESTIONS = [row.split("\t") for row in ROWS]


def is_inside(root, file, name, line):
    definitions = [n for n in ast.walk(ast.parse((root / file).read_text())) if hasattr(n, "body")]
    named = [node for node in definitions if getattr(node, "name", None) == name]
    assert named, f"{file} has no {name}"
    return any(node.lineno <= line <= node.end_lineno for node in named)


def ripgrep(root, question):
    """The five lines that hold most of the question's words."""
    counts = Counter()
    for word in index.terms_of(question):
        command = ["rg", "-inF", "--sort=path", word, "."]
        lines = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
        counts.update(tuple(line[2:].split(":")[:2]) for line in lines.splitlines())
    return [(file, int(line)) for (file, line), _ in counts.most_common(5)]


def recall(root, find):
    in_definition = in_file = 0
    for question, file, name in QUESTIONS:
        lines = [line for path, line in find(question) if path == file]
        in_file += bool(lines)
        in_definition += any(is_inside(root, file, name, line) for line in lines)
    return " | ".join(f"{n / len(QUESTIONS):.2f}" for n in (in_definition, in_file))


with tempfile.TemporaryDirectory() as folder:
    root, state = Path(folder).resolve() / "httpx", Path(folder) / "state"
    shutil.copytree(Path(httpx.__file__).parent, root)
    model_files.install(Home(state, state), None)
    print(f"httpx {httpx.__version__}, {len(QUESTIONS)} questions\n")
    print("| | the definition | its file |\n|---|---|---|")
    print(f"| ripgrep | {recall(root, lambda question: ripgrep(root, question))} |")
    with searching(root, state) as search:
        while search("ready")[1]:
            pass

        def find(question):
            return [(h.path, (h.first_line + h.last_line + 1) // 2) for h in search(question)[0]]

        fused = index.fused
        for name, used in {"keywords": [0], "embeddings": [1], "both": [0, 1]}.items():
            with mock.patch.object(index, "fused", lambda r, u=used: fused([r[n] for n in u])):
                print(f"| {name} | {recall(root, find)} |")
