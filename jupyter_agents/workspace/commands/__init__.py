"""Running commands: their processes, their environment, and what the sandbox shows them."""
