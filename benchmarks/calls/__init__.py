"""Every public call, magic, widget and route, at a usual size and at ten times it."""
