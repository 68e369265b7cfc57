"""Helpers that know nothing of Creor."""
