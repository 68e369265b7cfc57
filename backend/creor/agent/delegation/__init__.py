"""Work that a tool hands back to the agent: child agents, batches and other services."""
