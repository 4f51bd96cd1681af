"""The folders that instances write in: worktrees, managed copies and the project itself."""
