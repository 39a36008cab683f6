"""`aucmon check`: what the daemon would make of a config."""
