"""`aucmon report` as a table, JSON, CSV and HTML, all written from one document."""
