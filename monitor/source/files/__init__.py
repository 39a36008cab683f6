"""From a path or a glob to the SQL with which DuckDB reads those files as one table."""
