"""Describes what the user is asked to trust."""

from creor.config.consent import Consent
from creor.config.layers import Config


def describe_request(config: Config, consent: Consent) -> str:
    """List what the project's file permits, and what is new since the user last trusted it."""
    wanted = config.loosening
    earlier = consent.trusted_permits
    if earlier is None or consent.trusts(config):
        sections = {"It permits:": wanted}
    else:
        sections = {
            "New since you trusted it:": [each for each in wanted if each not in earlier],
            "No longer there:": [each for each in earlier if each not in wanted],
            "As before:": [each for each in wanted if each in earlier],
        }
    lines = []
    if earlier == wanted and not consent.trusts(config):
        lines.append("The settings of one of its servers have changed, such as its environment.")
    for heading, phrases in sections.items():
        if phrases:
            lines += [heading, *(f"• {phrase}" for phrase in phrases)]
    if unconfined := _outside_the_sandbox(config):
        lines.append(f"This would run outside the sandbox, with all your rights: {unconfined}.")
    return "\n".join(lines)


def _outside_the_sandbox(config: Config) -> str:
    settings = config.project.settings
    names = [
        f"the MCP server {name}"
        for name, server in settings.mcp.items()
        if server.command and server.enabled
    ]
    if settings.sandbox.mode == "danger-full-access":
        names.append("every command and language server")
    if config.local_models_of_project:
        names.append("the model's server")
    return ", ".join(names)
