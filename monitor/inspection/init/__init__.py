"""`aucmon init`: from a database to a commented config."""
