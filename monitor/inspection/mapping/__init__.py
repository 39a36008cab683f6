"""Works out how a table of predictions is to be read. `finder` is the way in.

Names only put candidates forward. Each is tried on a sample, and drops out where a rival has every sign in its favour
that it has, and one more. Where two remain that would give different figures, the user is asked.
"""
