"""HTTP itself: a request and its reply, options, uploads, errors and access."""
