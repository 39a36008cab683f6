"""When a change in AUC began, what kind of change it is, and where it lies."""
