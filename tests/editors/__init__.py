"""Tests in real editors. This is a package, so that its modules can share one VS Code."""
