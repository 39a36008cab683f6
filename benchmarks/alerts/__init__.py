"""False incidents and time to detection of the default alerts, on simulated models."""
