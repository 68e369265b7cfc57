"""Every read and write of the user's files."""
