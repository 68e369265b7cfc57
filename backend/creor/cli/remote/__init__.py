"""Implements `--host`, which runs a command on another machine over SSH."""
