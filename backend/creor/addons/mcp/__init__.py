"""The client for MCP servers.

The SDK is slow to import, so only `connection`, `transports` and `oauth` import it, and they are
loaded when a server is first used. Imports point one way: `servers`, those three, and the rest.
"""
