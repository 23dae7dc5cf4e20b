"""Tables that the service reads itself, from a folder or a bucket."""
