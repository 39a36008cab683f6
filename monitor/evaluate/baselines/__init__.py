"""Which rows count as normal."""
