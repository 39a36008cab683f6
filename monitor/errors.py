"""Expected failures. Each message names the cause and the remedy, and holds no credential."""

OUT_OF_MEMORY = "out of memory: allow aucmon more, or lower max_segment_values, max_versions or the number of windows"


class AucmonError(Exception):
    """Shown to the user as one message, never as a traceback."""

    exit_status = 1


class ConfigError(AucmonError):
    """The config file or the command's arguments are wrong."""

    exit_status = 2


class SourceError(AucmonError):
    """A source database could not be read."""


class StateError(AucmonError):
    """The state could not be read or written."""


class AuditRefusedError(AucmonError):
    """The source has lost so many rows that following it would more likely be a mistake than a repair."""


class StateUnfitError(StateError):
    """Waiting will not help: the state is corrupt, from a newer release, or not writable."""


class LockLostError(StateError):
    """Another process may have become the state's writer."""
