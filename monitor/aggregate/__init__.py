"""`mode: aggregate`: the state is one histogram for each period, and a period that changed is counted again."""
