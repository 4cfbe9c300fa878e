"""Each edit is a pure function from one checked model to another."""
