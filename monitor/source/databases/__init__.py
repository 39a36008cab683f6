"""What differs between databases: a module for each, and the parts that several of them share."""
