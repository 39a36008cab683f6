"""From values as databases store them to the fields of a record."""
