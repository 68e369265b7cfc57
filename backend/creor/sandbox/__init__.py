"""Runs commands and other programs, and confines them with the operating system's sandbox."""
