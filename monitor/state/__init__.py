"""What aucmon remembers between runs: the ledger of counted predictions, and a few documents per model."""
