"""A model as one SQL query, so that a database can score rows without the service. Start at `query`."""
