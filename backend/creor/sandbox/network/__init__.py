"""Connects the sandbox to allowed hosts, and the user to servers in the sandbox."""
