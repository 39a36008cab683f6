"""Makes two sets of rows alike, in their labels and their traffic, so that what still differs is the model."""
