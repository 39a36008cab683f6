"""aucmon tells a team when its production classifier has stopped working."""
