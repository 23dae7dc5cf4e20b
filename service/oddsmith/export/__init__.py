"""A model on its way out of the service as SQL, or back in as JSON."""
