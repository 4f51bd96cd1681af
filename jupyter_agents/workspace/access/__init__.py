"""What the file tools do: resolving paths, reading, writing, listing and searching."""
