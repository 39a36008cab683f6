"""Score histograms and the figures that follow from them. NumPy only: no I/O and no clock."""
