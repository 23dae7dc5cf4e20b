"""The processes that do all heavy work, and the tasks that they run."""
