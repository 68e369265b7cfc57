"""The MCP servers that tests start."""

import json
import shutil
import sys

from support.project import CHECKOUT

NODE = shutil.which("node")
MODULES = CHECKOUT / "node_modules"
REFERENCE = [NODE, str(MODULES / "@modelcontextprotocol/server-everything/dist/index.js")]


def plain_server(*arguments, **plan):
    """Return the settings of `plain_mcp_server.py`, in the form that servers' own pages give."""
    script = str(CHECKOUT / "tests/support/plain_mcp_server.py")
    return {"command": sys.executable, "args": [script, json.dumps(plan), *arguments]}
