import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from creor.protocol.base import CreorError
from support.tools import apply_tool, changed

HEAD = "--- a/f\n+++ b/f\n"
UPDATE = "*** Begin Patch\n*** Update File: f\n"


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ("a\nb", HEAD + "@@ -1 +1 @@\n-a\n+A\n", "A\nb"),
        ("a\nb", HEAD + "@@\n-b\n+B\n", "a\nB"),
        ("a\nb\n", HEAD + "@@ -1,7 +1,9 @@\n a\n-b\n+B\n", "a\nB\n"),
        ("a\nb\n", HEAD + "@@ -1,1 +1,1 @@\n a\n-b\n+B\n+C", "a\nB\nC\n"),
        ("a\nb\n", HEAD + "@@ -40,2 +40,2 @@\n a\n-b\n+B\n", "a\nB\n"),
        ("a\nb\n", HEAD + "@@ ... @@\n-b\n+B\n", "a\nB\n"),
        ("a\nb\n", "Here:\n```diff\n--- f\n+++ f\n-b\n+B\n```\nThat is all.", "a\nB\n"),
        ("a\n\nb\n", HEAD + "@@\na\n\n-b\n+B\n\n", "a\n\nB\n"),
        ("a\r\nb\r\n", HEAD + "@@\n a\n+x\n b\n", "a\r\nx\r\nb\r\n"),
        ("a\nb\n", (HEAD + "@@\n a\n+x\n b\n").replace("\n", "\r\n"), "a\nx\nb\n"),
        ("x\ny\nx\n", HEAD + "@@ -3 +3 @@\n-x\n+z\n", "x\ny\nz\n"),
        ("a\nb\nc\n", HEAD + "@@\n-c\n+C\n@@\n-a\n+A\n", "A\nb\nC\n"),
        ("-- a\nb\n", HEAD + "@@\n--- a\n+++ a\n b\n", "++ a\nb\n"),
        ("if a:\n\tb\n", HEAD + "@@\n if a:\n     b\n+    c\n", "if a:\n\tb\n\tc\n"),
        ("a\nb\n", UPDATE + "@@ a\n+x\n*** End Patch", "a\nx\nb\n"),
        (
            "def f():\n  x\ndef g():\n  x\n",
            UPDATE + "@@ def g\n-  x\n+  y\n",
            "def f():\n  x\ndef g():\n  y\n",
        ),
        ("x\ny\nx\n", UPDATE + "-x\n+z\n*** End of File\n*** End Patch", "x\ny\nz\n"),
        ("a\n", "--- f\n+++ b/f\n@@\n-a\n+b\n", "b\n"),
        ("a\n", "--- a/f\n+++ f\n@@\n-a\n+b\n", "b\n"),
        ("a\n", "--- f\n+++ f.new\n@@\n-a\n+b\n", "b\n"),
        ("a\n", HEAD + "@@ -1 +1 @@\n-a\n+b\n-- \n2.39.2\n\n", "b\n"),
        ("a\n", UPDATE + "-a\n+b\n*** End Patch\nThis:\n- renames a\n", "b\n"),
        ("a\n", f"```diff\n{HEAD}@@\n-a\n+b\n```\nThis:\n- renames a\n", "b\n"),
        ("def f(\n  a\n):\n  x\n", UPDATE + "@@ def f\n-  x\n+  y\n", "def f(\n  a\n):\n  y\n"),
    ],
)
def test_patches_as_models_write_them(before, patch, after):
    assert changed(before.encode(), "apply_patch", patch=patch) == after.encode()


def test_a_hunk_stays_in_the_block_that_it_names():
    before = b"def f():\n  pass\ndef g():\n  x\n"
    with pytest.raises(CreorError, match=r"not in `def f\(\):`, but at line 4"):
        changed(before, "apply_patch", patch=UPDATE + "@@ def f():\n-  x\n+  y\n")


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("make it better", "No file is named"),
        ("--- /dev/null\n+++ \n@@\n+x\n", "name is empty"),
        (HEAD, "changes nothing"),
        (HEAD + "@@\n-y\n+y\n", "changes nothing"),
        (UPDATE + "-x\n+z\n", "lines 1, 3"),
        (HEAD + "@@\n-y\n+1\n@@\n x\n-y\n+2\n", "two hunks change line 2"),
        ("*** Delete File: g\n*** Update File: no\n-x\n+y\n", "no does not exist"),
        (UPDATE + "*** Move to: g\n", "never overwrites"),
        ("diff --git a/f b/g\nrename from f\nrename to g\n", "never overwrites"),
        ("*** Add File: f\n+new\n", "exists"),
        ("--- a/f\n+++ /dev/null\n@@\n-y\n", "holds more"),
        ("diff --git a/f b/f\nBinary files a/f and b/f differ\n", "binary"),
    ],
)
def test_a_bad_patch_changes_nothing(tmp_path, patch, cause):
    files = {"f": "x\ny\nx\n", "g": "other\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(CreorError, match=cause):
        apply_tool(tmp_path, "apply_patch", patch=patch)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_too_large_a_count_does_not_swallow_the_next_file(tmp_path):
    for name in "fg":
        (tmp_path / name).write_text("a\n")
    apply_tool(
        tmp_path,
        "apply_patch",
        patch=HEAD + "@@ -1,2 +1,2 @@\n-a\n+1\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+2\n",
    )
    assert [(tmp_path / name).read_text() for name in "fg"] == ["1\n", "2\n"]


LINE = st.sampled_from(
    ["a", "b", "", " a", "é", "-- x", "++ y", "@@ z", "\\ q", "*** Add File: z", "\x0c"]
)
BODY = st.lists(
    st.tuples(LINE, st.sampled_from(["\n", "\n", "\r\n"])).map("".join), max_size=14
).map("".join)
TEXT = st.tuples(st.sampled_from(["", "", "\ufeff"]), BODY, st.sampled_from(["", "end"])).map(
    "".join
)
TREE = st.dictionaries(
    st.sampled_from(["f", "a/g", "two words", "é"]), st.tuples(TEXT, st.booleans()), max_size=3
)


def lay_out(root, files):
    for path in [path for path in root.rglob("*") if path.is_file()]:
        path.unlink()
    for name, (text, executable) in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(text.encode())
        (root / name).chmod(0o755 if executable else 0o644)


@settings(max_examples=50)
@given(TREE, TREE, st.sampled_from([0, 1, 3]))
def test_applying_git_diff_reproduces_the_target(before, after, context):
    assume(before != after)
    # Without context, a patch does not show a file's CRLF, and its new lines rightly take that on.
    assume(context > 0 or not any("\r" in text for text, _ in before.values()))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "tree").resolve()
        root.mkdir()

        def git(*arguments):
            env = {"GIT_DIR": f"{folder}/git", "GIT_WORK_TREE": str(root), "HOME": folder}
            return subprocess.run(
                ["git", *arguments], cwd=root, env=env, check=True, capture_output=True
            ).stdout.decode()

        git("init", "--template=")
        trees = []
        for files in (after, before):
            lay_out(root, files)
            git("read-tree", "--empty")
            git("add", "-A")
            trees.insert(0, git("write-tree").strip())
        apply_tool(root, "apply_patch", patch=git("diff", "-M", f"-U{context}", *trees))
        paths = [path for path in root.rglob("*") if path.is_file()]
        found = {
            str(p.relative_to(root)): (p.read_bytes().decode(), bool(p.stat().st_mode & 0o100))
            for p in paths
        }
        assert found == after
