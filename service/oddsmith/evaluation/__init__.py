"""How well a model does: metrics, thresholds and drift."""
