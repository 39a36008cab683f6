"""Takes one model from its source to a snapshot, live or once."""
