"""Work with git: worktrees, and the check of a commit for secrets."""
