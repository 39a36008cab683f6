"""The page and its JSON. Reports are made of the same documents, scripts and styles."""
