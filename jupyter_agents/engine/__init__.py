"""Many agents: the loop thread, queue, spend, requests, tasks, runs and teams."""
