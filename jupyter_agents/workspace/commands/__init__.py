"""The parts of a shell: its processes, their environment, and what the sandbox shows them."""
