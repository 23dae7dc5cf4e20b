"""The flexible model: curves, shrunken levels and pairs."""
