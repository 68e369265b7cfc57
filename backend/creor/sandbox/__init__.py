"""Runs commands, and confines them."""
