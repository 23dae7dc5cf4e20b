"""What an alias may move to."""
