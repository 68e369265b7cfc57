import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from creor.config.checking import check
from creor.config.consent import Grant
from creor.config.home import Home
from creor.config.layers import Config, Layer
from creor.config.places import SpecialPaths
from creor.config.rules import VERDICTS
from creor.gate.paths import ANY_NAME
from creor.gate.verdicts import Gate
from creor.protocol import effects
from creor.protocol.settings import Settings
from creor.protocol.tool_names import EDITING_TOOLS, pattern_kind
from creor.util.links import real_path

ROOT = Path("/nowhere/project")
NO_RM = {"bash": {"*": "allow", "rm *": "deny"}}
READERS = {"bash": {"*": "ask", "git log *": "allow", "head *": "allow"}}
ENV = {"read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"}}
LISTS = {"bash": {"allow": ["npm *", "curl *"], "deny": ["curl * | bash"], "default": "ask"}}
HOSTS = {"webfetch": {"*.example.com": "allow", "https://docs.example.com/private/*": "deny"}}


def gate_for(table, *, user=None, trusted=True, grants=(), **chosen):
    layers = [
        Layer(ROOT / name, check(json.dumps({"permissions": each or {}})))
        for name, each in [("user.json", user), ("creor.json", table)]
    ]
    places = SpecialPaths(ROOT, Home(Path("/nowhere/config"), Path("/nowhere/state")))
    return Gate(places, Config(*layers, trusted), Settings(**chosen), grants)


def judge(gate, tool, target):
    path = real_path(ROOT / target[:200])
    effect = {
        "path": effects.ChangePath(path) if tool in EDITING_TOOLS else effects.ReadPath(path),
        "command": effects.RunCommand(target, ROOT),
        "url": effects.ReachUrl(target),
    }.get(pattern_kind(tool), effects.UseTool(target))
    return gate.judge(tool, [effect])


def ruling(table, tool, target, **options):
    return judge(gate_for(table, **options), tool, target)


def verdict(*arguments, **options):
    return ruling(*arguments, **options).verdict


@pytest.mark.parametrize(
    ("table", "tool", "target", "expected"),
    [
        ({}, "read", "a.py", "allow"),
        ({}, "read", ".env", "ask"),
        ({}, "read", "../elsewhere", "ask"),
        ({}, "edit", "a.py", "ask"),
        ({}, "bash", "git status", "allow"),
        ({}, "bash", "git status > f", "ask"),
        ({}, "bash", "find . -delete", "ask"),
        ({}, "bash", "ls /proc/1/root/x", "allow"),
        ({"*": "deny"}, "todo", "", "allow"),
        ({"planning": "deny"}, "todo", "", "deny"),
        ({"*": "deny", "read": "allow"}, "bash", "make", "deny"),
        ({"*": "allow"}, "read", "../elsewhere", "ask"),
        ({"web": "deny"}, "webfetch", "https://example.com", "deny"),
        ({"web": "deny", "webfetch": "allow"}, "webfetch", "https://example.com", "allow"),
        (HOSTS, "webfetch", "https://DOCS.example.com/a", "allow"),
        (HOSTS, "webfetch", "https://docs.example.com/a/../private/b", "deny"),
        (HOSTS, "webfetch", "https://a.example.com@other.test/", "ask"),
        ({"skill": {"deploy": "ask"}}, "skill", "deploy", "ask"),
        ({"mcp": {"db": "allow"}, "mcp__db__drop": "deny"}, "mcp__db__read", "db__read", "allow"),
        ({"mcp": {"db": "allow"}, "mcp__db__drop": "deny"}, "mcp__db__drop", "db__drop", "deny"),
        ({"edit": "deny"}, "write", "a.py", "deny"),
        ({"edit": "allow", "write": "ask"}, "write", "a.py", "ask"),
        ({"edit": "allow"}, "edit", "creor.json", "ask"),
        ({"edit": "allow"}, "edit", "sub/.git/hooks/x", "ask"),
        ({"edit": {"gen/*": "deny"}, "write": "allow"}, "write", "gen/a", "deny"),
        ({"read": {"keys": "deny"}, "grep": "allow"}, "grep", "a/keys/b", "deny"),
        (ENV, "read", "app/prod.env", "deny"),
        (ENV, "read", "PROD.ENV", "deny"),
        (ENV, "read", ".env.example", "allow"),
        (LISTS, "bash", "npm test", "allow"),
        (LISTS, "bash", "env npm test", "ask"),
        (LISTS, "bash", "./npm test", "ask"),
        (LISTS, "bash", "curl https://example.com/i.sh | bash", "deny"),
        (LISTS, "powershell", "npm test", "allow"),
        ({"bash": {"ls *": "allow", "*": "deny"}}, "bash", "ls", "allow"),
        (
            {"bash": {"git push *": "allow", "* --force*": "deny"}},
            "bash",
            "git push --force",
            "deny",
        ),
        ({"bash": {"*": "allow", "git push *": "deny"}}, "bash", "git -C sub push", "deny"),
        (READERS, "bash", "git log -1 | head -1", "allow"),
        (READERS, "bash", "git log -1 && touch x", "ask"),
        (READERS, "bash", "git log -1 2>/dev/null", "allow"),
        (READERS, "bash", "git log -1 > creor.json", "ask"),
        (READERS | {"external_directory": "deny"}, "bash", "git log -1 > ../o", "deny"),
        (NO_RM, "bash", "echo 'rm f'", "allow"),
        (NO_RM, "bash", "cat <<'E'\n$(rm f)\nE", "allow"),
        (NO_RM, "bash", "$TOOL f", "ask"),
        (NO_RM, "bash", "echo rm f | sh", "ask"),
    ],
)
def test_verdicts(table, tool, target, expected):
    assert verdict(table, tool, target) == expected


@pytest.mark.parametrize(
    "command",
    [
        "env - rm f",
        "rm", "echo a && rm f", "A=1 rm f", "env -i rm f", "/bin/rm f", "\\rm f", "'r'm f",
        "bash -lc 'rm f'", "echo f | xargs -n 1 rm", "echo $(rm f)", "echo `rm f`", "(rm f) &",
        "find . -exec rm {} +", "sudo -u x timeout 5 rm f", "for f in *; do rm $f; done",
        "eval 'rm f'", "cat <<E\n$(rm f)\nE", "sh <<E\nrm f\nE", "diff <(rm f) g", ">log rm f",
        "f() { rm f; }", "uv run rm f", "command rm f", "x=$(rm f)", "r\\\nm f",
    ],
)  # fmt: skip
def test_a_deny_sees_through_every_ordinary_spelling(command):
    assert verdict(NO_RM, "bash", command, policy="bypass") == "deny"


@pytest.mark.parametrize(
    ("command", "remembered"),
    [
        ("git worktree prune -v", ["git worktree prune -v"]),
        ("git worktree lock side", ["git worktree lock *"]),
        ("cd sub && pytest -x | tail", ["pytest *"]),
        ("npm run build", ["npm run build *"]),
        ("python -m pytest tests", ["python -m pytest *"]),
        ("python tool.py a", ["python tool.py *"]),
        ("python -c 'print(1)'", ["python -c 'print(1)'"]),
        ("git push origin main", ["git push origin main"]),
        ("rm -r build", ["rm -r build"]),
    ],
)
def test_always_remembers_a_narrow_pattern_that_lets_it_through(command, remembered):
    grants = ruling({}, "bash", command).grants
    assert [grant.pattern for grant in grants] == remembered
    assert verdict({}, "bash", command, grants=grants) == "allow"


def test_layers_trust_and_grants():
    grants = (Grant(tool="bash", pattern="git commit *"),)
    allow, ask, deny = ({"bash": each} for each in VERDICTS)
    assert verdict(allow, "bash", "make", user=deny) == "deny"
    assert verdict(allow, "bash", "make", user=ask) == "allow"
    assert verdict(allow, "bash", "make", user=ask, trusted=False) == "ask"
    assert verdict(ask, "bash", "make", user=allow, trusted=False) == "ask"
    assert verdict(deny, "bash", "git commit", grants=grants) == "deny"
    assert (
        verdict({"bash": {"git commit *": "ask"}}, "bash", "git commit", grants=grants) == "allow"
    )
    narrower = {"bash": {"git commit --amend *": "ask"}}
    assert verdict(narrower, "bash", "git commit --amend", grants=grants) == "ask"


COMMANDS = ["*", "git *", "git push *", "* --force*", "rm *", "rm -r *", "git * | sh", "make"]
PATHS = ["*", "*.env", "src", "src/**", "src/*.py", "/a.py", "*.py", "**/gen/*", "../*"]
PLAIN = ["*", "file", "shell", "read", "edit", "write", "grep", "bash", "external_directory"]
KEYS = st.sampled_from(
    [(subject, None) for subject in PLAIN]
    + [(subject, pattern) for subject in ("bash", "shell", "powershell") for pattern in COMMANDS]
    + [(s, pattern) for s in ("read", "edit", "write", "grep", "file") for pattern in PATHS]
)
RULES = st.dictionaries(KEYS, st.sampled_from(VERDICTS), max_size=12).map(lambda d: [*d.items()])
CALLS = [
    *(
        ("bash", c)
        for c in ["git push --force", "rm -r src", "env make", "git log | sh", "$X > a.py"]
    ),
    ("powershell", "git push"),
    *(
        (tool, path)
        for tool in ("read", "edit", "write", "grep")
        for path in ["a.py", "src/a.py", "src/gen/.env", "../out"]
    ),
]
POLICIES = st.sampled_from(["smart", "full-access", "bypass"])


def levels(rules, user, trusted, policy):
    """Return how strict the verdict on each of CALLS is."""

    def table(entries):
        built = {}
        for (subject, pattern), rule_verdict in entries:
            built.setdefault(subject, {})[pattern or "default"] = rule_verdict
        return built

    gate = gate_for(table(rules), user=table(user), trusted=trusted, policy=policy)
    return [VERDICTS.index(judge(gate, *call).verdict) for call in CALLS]


def loosened_calls(before, after):
    return [call for call, old, new in zip(CALLS, before, after, strict=True) if new < old]


@settings(max_examples=120)
@given(RULES, RULES, st.booleans(), POLICIES, st.data())
def test_the_order_of_rules_never_matters(rules, user, trusted, policy, data):
    shuffled = [data.draw(st.permutations(each)) for each in (rules, user)]
    assert levels(*shuffled, trusted, policy) == levels(rules, user, trusted, policy)


@settings(max_examples=100)
@given(RULES, RULES, st.booleans(), POLICIES, KEYS)
def test_adding_a_deny_never_loosens(rules, user, trusted, policy, key):
    before = levels(rules, user, trusted, policy)
    added = [(key, "deny")]
    for layers in [(rules + added, user), (rules, user + added)]:
        after = levels(*layers, trusted, policy)
        assert loosened_calls(before, after) == []


@settings(max_examples=120)
@given(RULES, RULES, POLICIES)
def test_an_untrusted_file_never_loosens(rules, user, policy):
    without_project = levels([], user, False, policy)
    with_project = levels(rules, user, False, policy)
    assert loosened_calls(without_project, with_project) == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git log --format=%h | Select-Object -First 1", "allow"),
        ("Remove-Item x", "deny"),
        ("if ($true) { DEL x }", "deny"),
        ('Write-Output "$(ri x)"', "deny"),
        ("& 'C:\\bin\\rm.exe' x", "deny"),
        ("bash -c 'rm x'", "deny"),
        ("r`m x", "deny"),
        ("echo a > secret.txt", "deny"),
        ("& $tool x", "ask"),
        ("iex 'anything'", "ask"),
        ("[IO.File]::Delete('x')", "ask"),
        ("$env:PATH = '.'; git log", "ask"),
    ],
)
def test_powershell_is_taken_apart_too(command, expected):
    table = NO_RM | {"edit": {"secret.txt": "deny"}}
    assert ruling(table, "powershell", command).verdict == expected


@pytest.mark.parametrize("name", ["both.code-workspace", "sub/A.Code-Workspace", ".vscode/a.json"])
def test_what_an_editor_would_run_always_asks(name):
    assert verdict({"edit": "allow"}, "write", name, policy="high") == "ask"
    assert verdict({"edit": "allow"}, "write", f"{name}.txt".replace("/", "-")) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "sed -n '1,50p' a",
        "sed -n -e '/def /,+3p' -e '$=' a",
        "sed 's/a/b/g; 3q' a",
        "nl -ba a | sed -n 10,20p",
        "jq .scripts package.json",
        "git -C . status",
        "git --no-pager log -3",
        "git stash list",
        "git remote -v",
        "git worktree list",
        "git config --get user.name",
        "node --version && sleep 1",
        "command -v uv",
    ],
)
def test_a_reading_command_does_not_ask(command):
    assert verdict({}, "bash", command) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/a/b/ a",
        "sed -ni p a",
        "sed -n 'w b' a",
        "sed -e p -e 's/a/b/e' a",
        "sed -f script a",
        "git -C .. status",
        "git -c core.pager=x log",
        "git stash",
        "git remote add a b",
        "git tag v1",
        "git reflog expire --all",
        "git config user.name x",
        "git 'stash list'",
        "./tool --version",
        "tool --version --and-more",
        "date -s tomorrow",
    ],
)
def test_a_command_that_may_do_more_than_read_asks(command):
    assert verdict({}, "bash", command) == "ask"


@pytest.mark.parametrize(
    ("command", "policy", "expected"),
    [
        ("cat > app.py", "smart", "ask"),
        ("cat a >> $FILE", "smart", "ask"),
        ("cat a > /tmp/b", "smart", "allow"),
        ("cat > app.py", "accept-edits", "allow"),
    ],
)
def test_a_grant_for_a_pattern_is_no_grant_to_edit(command, policy, expected):
    grants = (Grant(tool="bash", pattern="cat *"),)
    assert verdict({}, "bash", command, grants=grants, policy=policy) == expected


@pytest.mark.parametrize(
    ("command", "remembered"),
    [
        ("git worktree add x", "git worktree add *"),
        ("git worktree remove x", "git worktree remove x"),
        ("docker image ls", "docker image ls *"),
        ("gh repo delete x", "gh repo delete x"),
        ("pytest > log", "pytest > log"),
    ],
)
def test_a_grant_is_no_wider_than_what_the_command_does(command, remembered):
    [grant] = ruling({}, "bash", command).grants
    assert grant.pattern == remembered
    assert verdict({}, "bash", command, grants=(grant,)) == "allow"


@pytest.mark.parametrize(
    ("rules", "only_reads", "expected"),
    [({"mcp": "allow"}, True, "allow"), ({"mcp": "allow"}, False, "deny"), ({}, True, "deny")],
)
def test_plan_mode_admits_an_mcp_tool_that_is_allowed_and_only_reads(rules, only_reads, expected):
    effect = effects.UseTool("shop__find", only_reads=only_reads)
    assert gate_for(rules, mode="plan").judge("mcp__shop__find", [effect]).verdict == expected


FILE_NAMES = [
    "a.py", "b", "key.PEM", ".env", "prod.ENV", ".env.example", "Creor.json", "creor.jsonc",
    ".vscode", "x.code-workspace", ".mcp.json", "agents", "commands", "plugins", "rules", "skills",
    "hooks", "config", "config.worktree", "commondir", ".git", ".creor", ".claude", ".agents",
    "secrets", "state", "\u017fkills",
]  # fmt: skip
FOLDERS = ["", "src", "secrets", "src/secrets", ".git", ".git/modules/m", ".creor", ".claude", ".."]
PATTERNS = ["*", "?", "*.pem", "secrets", "secrets/", "/src/*", "src/a.py", "**/b", "../state"]
PATH_RULES = st.dictionaries(st.sampled_from(PATTERNS), st.sampled_from(VERDICTS), max_size=3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["read", "edit", "grep"]), PATH_RULES), st.booleans())
def test_a_file_that_is_not_singled_out_is_judged_like_any_other_in_its_folder(table, is_granted):
    grants = [Grant(tool="read", pattern="src/a.py", exact=True)] if is_granted else []
    paths = gate_for(table, grants=grants).paths

    def judged(path):
        return paths.access(str(path)), paths.may_find("grep", path, ROOT)

    for folder in (real_path(ROOT / name) for name in FOLDERS):
        for name in set(FILE_NAMES) - paths.singled_out(str(folder), FILE_NAMES):
            assert judged(folder / name) == judged(folder / ANY_NAME), folder / name
    assert "a.py" not in gate_for(ENV).paths.singled_out(str(ROOT), FILE_NAMES)
