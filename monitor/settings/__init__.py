"""The validated config."""
