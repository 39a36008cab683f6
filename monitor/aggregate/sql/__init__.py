"""Has the source bin and count its own rows, so that only histograms cross the wire."""
