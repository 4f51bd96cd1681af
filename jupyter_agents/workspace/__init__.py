"""Files and processes: snapshots, worktrees, copies, the sandbox, merging."""
