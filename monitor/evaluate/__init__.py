"""Records in, snapshot out: windows, baselines and alerts. It needs NumPy alone, and does no I/O."""
