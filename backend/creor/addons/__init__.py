"""Add-ons, such as skills, plugins and MCP servers, and access to the web."""
