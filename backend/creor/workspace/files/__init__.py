"""Single files as the user sees them: on the disk, or in an editor's buffer."""
