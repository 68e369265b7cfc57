"""Tries each language's usual server through `creor exec`, with a scripted model.

    python tests/benchmarks/server_trials.py [go rust c c++ java maven]

The servers and compilers must be on the PATH. Each trial makes a harmless edit, breaks a caller in
another file, repairs it, makes an error in the edited file, repairs that, and renames a function.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.model import Answer, edits, uses
from support.project import Project
from support.servers import use_installed_toolchains


@dataclass(frozen=True)
class Trial:
    files: dict[str, str]
    edited: str  # This file defines `area`, which `caller` calls.
    caller: str
    parameter: tuple[str, str]  # This replacement adds a parameter.
    mistake: str  # In place of `w * w`, this is an error.
    prepare: tuple[str, ...] = ()


HEADER = "#pragma once\nstatic inline int area(int w) { return w * w; }\n"
C_MAIN = '#include "shapes.h"\nint main(void) { return area(2); }\n'
JAVA_SHAPES = (
    "package geo;\n\npublic class Shapes {\n  public static int area(int w) { return w * w; }\n}\n"
)
JAVA_REPORT = "package app;\n\nimport geo.Shapes;\n\npublic class Report {\n  public int size = Shapes.area(2);\n}\n"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
</project>
"""
TRIALS = {
    "go": Trial(
        files={
            "go.mod": "module demo\n\ngo 1.21\n",
            "shapes.go": "package main\n\nfunc area(w int) int { return w * w }\n",
            "main.go": 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(area(2)) }\n',
        },
        edited="shapes.go",
        caller="main.go",
        parameter=("w int", "w int, h int"),
        mistake='"wide"',
    ),
    "rust": Trial(
        files={
            "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/shapes.rs": "pub fn area(w: usize) -> usize { w * w }\n",
            "src/main.rs": 'mod shapes;\n\nfn main() { println!("{}", shapes::area(2)); }\n',
        },
        edited="src/shapes.rs",
        caller="src/main.rs",
        parameter=("w: usize", "w: usize, _h: usize"),
        # Only the compiler's borrow checker finds this one.
        mistake="let mut v = vec![w]; let first = &v[0]; v.clear(); *first",
        prepare=("cargo", "generate-lockfile", "--offline"),
    ),
    "c": Trial(
        files={"compile_flags.txt": "-xc\n", "shapes.h": HEADER, "main.c": C_MAIN},
        edited="shapes.h",
        caller="main.c",
        parameter=("int w", "int w, int h"),
        mistake="w * height",
    ),
    "c++": Trial(
        files={
            "compile_flags.txt": "-xc++\n",
            "shapes.h": HEADER,
            "main.cpp": "#include <vector>\n" + C_MAIN,
        },
        edited="shapes.h",
        caller="main.cpp",
        parameter=("int w", "int w, int h"),
        mistake='"wide"',
    ),
    "java": Trial(
        files={"src/geo/Shapes.java": JAVA_SHAPES, "src/app/Report.java": JAVA_REPORT},
        edited="src/geo/Shapes.java",
        caller="src/app/Report.java",
        parameter=("int w", "int w, int h"),
        mistake='"wide"',
    ),
    "maven": Trial(
        files={
            "pom.xml": POM,
            # jdtls cannot make these folders in its sandbox. A build with tests makes them.
            "target/test-classes/.keep": "",
            "target/classes/.keep": "",
            "src/main/java/geo/Shapes.java": JAVA_SHAPES,
            "src/main/java/app/Report.java": JAVA_REPORT,
        },
        edited="src/main/java/geo/Shapes.java",
        caller="src/main/java/app/Report.java",
        parameter=("int w", "int w, int h"),
        mistake='"wide"',
    ),
}


def script_of(trial: Trial) -> list[Answer]:
    old, new = trial.parameter
    changes = [
        ("w * w", "w * (w)"),
        (old, new),
        (new, old),
        ("w * (w)", trial.mistake),
        (trial.mistake, "w * w"),
    ]
    # A question waits for the server to load, and the sleeps give a slow check time to end.
    script = [uses("lsp", operation="diagnostics", file_path=trial.edited)]
    for before, after in changes:
        script += [edits(trial.edited, before, after), uses("sleep", seconds=2)]
    rename = uses("lsp", operation="rename", file_path=trial.edited, query="area", new_name="size")
    return [*script, rename]


def passes(trial: Trial) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder)).add(trial.files)
        use_installed_toolchains(project)
        try:
            if trial.prepare:
                subprocess.run(trial.prepare, cwd=project.root, env=project.env, check=True)
            names_before = project.files().keys()
            run = project.turn(*script_of(trial))
            files = project.files()
        finally:
            project.close()
    checks = [event["check"] for event in run.of_type("diagnostics")]
    for check in checks:
        print(f"  {check['summary']}")
    for result in run.of_type("tool_end"):
        if result["status"] != "ok":
            print(f"  {result['tool']} failed: {result['output']}")
    broken = [
        {problem["path"] for problem in check["problems"]} for check in checks if check["count"]
    ]
    return (
        set(run.statuses) == {"ok"}
        and broken == [{trial.caller}, {trial.edited}]
        and b"size(2)" in files[trial.caller]
        and files.keys() == names_before
    )


def main() -> int:
    has_failed = False
    for name in sys.argv[1:] or TRIALS:
        print(name)
        has_passed = passes(TRIALS[name])
        print("  passed" if has_passed else "  FAILED", flush=True)
        has_failed = has_failed or not has_passed
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
