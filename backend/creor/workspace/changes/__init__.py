"""Changes that have not landed yet: edits, diffs, merges and reviews."""
