"""One stretch of work on each kind of agent, and the tools that the engine gives it."""
