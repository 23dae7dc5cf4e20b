"""From a stored model and a table to probabilities, reasons and intervals."""
