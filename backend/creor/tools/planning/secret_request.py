import re

from pydantic import Field

from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result, declined

# These steer programs, some of them before the sandbox has begun.
_NOT_FOR_SECRETS = re.compile(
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
    limits = "4 to 16,000 characters. It needs a masked field, as in VS Code or a terminal."
    params = SecretRequestParams
    is_timed = False

    def label(self, params: SecretRequestParams) -> str:
        return params.name

    async def run(self, params: SecretRequestParams, context: Context) -> Result:
        if _NOT_FOR_SECRETS.fullmatch(params.name):
            raise CreorError(f"{params.name} steers programs. Choose another name.")
        approval = Approval(
            kind="credential",
            title=f"Give commands a secret as ${params.name}?",
            detail=params.reason,
            reason="It stays in memory for this session, and is blanked out for the model.",
        )
        decision = await context.services.user.ask(approval)
        if not decision.allowed:
            return declined(decision)
        if not 4 <= len(value := decision.value.strip()) <= 16_000 or "\0" in value:
            raise CreorError("The user's value was not 4 to 16,000 characters long.")
        context.services.session.keep_secret(params.name, value)
        return Result(f"Your commands now have ${params.name}. Do not print or store it.", "given")
