"""Learning the arcs: scores, constraints, and the searches that use them."""
