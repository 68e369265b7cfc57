"""Uses Landlock to keep a process from the abstract Unix sockets of all others.

This needs Linux 6.12 or later. Python has no binding for Landlock, so this makes the system calls.
"""

import ctypes
import struct
from collections.abc import Callable
from ctypes import c_long
from functools import cache

_SYS_LANDLOCK_CREATE_RULESET = 444
_SYS_LANDLOCK_RESTRICT_SELF = 446
_PR_SET_NO_NEW_PRIVS = 38
_SCOPE_ABSTRACT_UNIX_SOCKET = 1


@cache
def scope_abstract_sockets() -> Callable[[], None] | None:
    """Return a function that restricts the calling thread and the programs that it then starts.

    Return None if the kernel does not support this.
    """
    libc = ctypes.CDLL(None)
    syscall = libc.syscall
    prctl = libc.prctl
    # This is `struct landlock_ruleset_attr`. Its fields are file access, network access and scopes.
    attributes = struct.pack("QQQ", 0, 0, _SCOPE_ABSTRACT_UNIX_SOCKET)
    size = c_long(len(attributes))
    ruleset = syscall(c_long(_SYS_LANDLOCK_CREATE_RULESET), attributes, size, c_long(0))
    if ruleset < 0:
        return None

    def restrict() -> None:
        prctl(_PR_SET_NO_NEW_PRIVS, c_long(1), c_long(0), c_long(0), c_long(0))
        if syscall(c_long(_SYS_LANDLOCK_RESTRICT_SELF), c_long(ruleset), c_long(0)):
            raise OSError("The kernel refused the sandbox's Landlock rules.")

    return restrict
