"""Creor: a coding agent that is a language server. No name in this package is public."""

__version__ = "0.1.0"
