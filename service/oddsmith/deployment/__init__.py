"""What an alias may move to: what its callers rely on, the checks on a retrain, and the comparison of models."""
