"""The search index that the `codesearch` tool uses."""
