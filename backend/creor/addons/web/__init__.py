"""Fetches web pages, and searches the web."""
