"""Finds files in the tree, and follows how they change."""
