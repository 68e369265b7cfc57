"""Writes approved changes to buffers and to the disk, whole or not at all."""
