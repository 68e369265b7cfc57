"""Installs conda packages on a machine that has no conda client.

Usage: conda_install.py CHANNEL PREFIX SPEC...
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(channel: str, prefix: str, *specs: str) -> None:
    records = await solve([channel], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
