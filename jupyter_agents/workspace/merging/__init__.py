"""One way to diff, merge and undo, whichever store holds the versions."""
