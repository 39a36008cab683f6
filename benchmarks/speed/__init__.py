"""How fast aucmon is beside what a user would do instead. Every ratio comes from one run."""
