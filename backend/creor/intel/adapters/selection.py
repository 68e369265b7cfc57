"""Chooses how to talk to a server's program."""

from collections.abc import Sequence
from pathlib import Path

from creor.intel.adapters.jdtls import JdtlsChannel
from creor.intel.adapters.tsserver import TsserverChannel
from creor.intel.rpc import RpcChannel
from creor.intel.server_programs import TSSERVER_SCRIPT


def channel_type_for(command: Sequence[str]) -> type[RpcChannel]:
    program, *arguments = command
    if Path(program).stem == "jdtls":
        return JdtlsChannel
    if arguments and Path(arguments[0]).name == TSSERVER_SCRIPT:
        return TsserverChannel
    return RpcChannel
