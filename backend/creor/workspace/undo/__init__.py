"""The record of what the agent changed, and the way back."""
