"""From a table and its options to a model. Start at `pipeline`."""
