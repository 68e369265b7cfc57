"""The `secret_request` tool, which gets a secret for commands without showing it to the model."""

import re

from pydantic import Field

from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result, declined

_MIN_SECRET_CHARS = 4
_MAX_SECRET_CHARS = 16_000
# These variables control how programs run, and some take effect before the sandbox has started.
_RESERVED_VARIABLES = re.compile(
    r"(LD_|DYLD_|BASH|CREOR_|GCONV_).*|PATH|HOME|ENV|IFS|SHELL(OPTS)?|TMPDIR|PS4"
)


class SecretRequestParams(Params):
    name: str = Field(
        pattern=r"^[A-Z][A-Z0-9_]{0,63}$", description="The variable that will hold it"
    )
    reason: str = Field(min_length=1, max_length=500, description="What it is for")


class SecretRequest(ActingTool[SecretRequestParams]):
    name = "secret_request"
    title = "Secret"
    description = (
        "Ask the user for a password or a token. Your commands get it as a variable, "
        "and you never see it."
    )
    limits = (
        f"A secret has {_MIN_SECRET_CHARS} to {_MAX_SECRET_CHARS:,} characters. "
        "It needs a masked input field, as in VS Code or a terminal."
    )
    params = SecretRequestParams
    is_timed = False

    def label(self, params: SecretRequestParams) -> str:
        return params.name

    async def run(self, params: SecretRequestParams, context: Context) -> Result:
        if _RESERVED_VARIABLES.fullmatch(params.name):
            raise CreorError(f"{params.name} controls how programs run. Choose another name.")
        approval = Approval(
            kind="credential",
            title=f"Give commands a secret as ${params.name}?",
            detail=params.reason,
            reason="It stays in memory for this session, and is blanked out for the model.",
        )
        decision = await context.services.user.ask(approval)
        if not decision.allowed:
            return declined(decision)
        value = decision.value.strip()
        has_valid_length = _MIN_SECRET_CHARS <= len(value) <= _MAX_SECRET_CHARS
        if not has_valid_length or "\0" in value:
            raise CreorError(
                f"The user's value was not {_MIN_SECRET_CHARS} to {_MAX_SECRET_CHARS:,} "
                "characters long, or it had a NUL character. Ask again."
            )
        context.services.session.keep_secret(params.name, value)
        return Result(f"Your commands now have ${params.name}. Do not print or store it.", "given")
