"""`aucmon explain`: reads every column of a sample of the source, and searches them for slices."""
