"""A query on 20,000 files, beside ripgrep: python tests/benchmarks/search_speed.py [--embeddings]

Each file holds three real functions from the standard library and the installed packages.
"""

import ast
import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from creor.config.home import Home
from creor.intel.search import index, model_files
from support.search import searching

FILES = 20_000
ROWS = Path(__file__).with_name("httpx_questions.tsv").read_text().splitlines()[1:]
QUERIES = [row.partition("\t")[0] for row in ROWS] + ["self", "return self value"]


def functions():
    for folder in (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib")):
        for path in sorted(Path(folder).rglob("*.py")):
            try:
                nodes = ast.walk(ast.parse(path.read_bytes()))
                yield from [ast.unparse(n) for n in nodes if isinstance(n, ast.FunctionDef)]
            except (SyntaxError, ValueError, RecursionError):
                continue


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def row(name, ask, base=None):
    times = [milliseconds(lambda query=query: ask(query)) for query in QUERIES]
    ratio = median(times) / (base or median(times))
    print(f"| {name} | {median(times):.0f} ms | {max(times):.0f} ms | {ratio:.2f} |")
    return median(times)


def build(search):
    while search("ready")[1]:
        time.sleep(0.5)


with tempfile.TemporaryDirectory() as folder:
    root, state = Path(folder).resolve() / "project", Path(folder) / "state"
    source = cycle(list(islice(functions(), 3 * FILES)))
    for n in range(FILES):
        (root / f"p{n // 50}").mkdir(parents=True, exist_ok=True)
        (root / f"p{n // 50}/m{n}.py").write_text(
            "\n\n\n".join(islice(source, 3)), errors="replace"
        )

    def ripgrep(query):
        command = ["rg", "-ic", "|".join(index.terms_of(query)), "."]
        subprocess.run(command, cwd=root, capture_output=True)

    print("| | median | slowest | median ÷ ripgrep's |\n|---|---|---|---|")
    base = row("ripgrep, counting the words", ripgrep)
    with searching(root, state) as search:
        seconds = {"keywords": milliseconds(lambda: build(search)) / 1000}
        row("keywords", search, base)
        if "--embeddings" in sys.argv:
            model_files.install(Home(state, state), None)
            seconds["embeddings"] = milliseconds(lambda: build(search)) / 1000
            row("both", search, base)
    print("\nBuilding:", ", ".join(f"{name} {each:.0f} s" for name, each in seconds.items()))
