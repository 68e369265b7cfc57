"""Turns Creor's failures into JSON-RPC errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from lsprotocol import types as lsp
from pydantic import ValidationError
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from creor.protocol.base import CreorError, describe_error, describe_invalid

_logger = logging.getLogger(__name__)


@contextmanager
def as_request_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise JsonRpcInvalidParams(describe_invalid(error)) from error
    except Exception as error:
        if not isinstance(error, CreorError | OSError):
            _logger.exception("A request failed")
        raise JsonRpcException(describe_error(error), lsp.LSPErrorCodes.RequestFailed) from error
