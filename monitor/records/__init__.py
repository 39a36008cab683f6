"""What a record is: its fields, what its label means, and the names behind its codes."""
