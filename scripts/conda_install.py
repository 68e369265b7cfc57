"""Installs a conda package on a machine that has no conda client.

Usage: conda_install.py CHANNEL PREFIX SPEC
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(channel: str, prefix: str, spec: str) -> None:
    records = await solve([channel], [spec], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
