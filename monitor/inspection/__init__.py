"""Looks at a source before the daemon does: drafts a config for it, and tries a config against it."""
