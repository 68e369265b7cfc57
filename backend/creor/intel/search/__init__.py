"""The index behind `codesearch`."""
