"""Holds general helpers that depend on no other part of Creor."""
