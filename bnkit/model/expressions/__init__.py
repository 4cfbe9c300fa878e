"""The language of formulas: parsed, tabulated and rewritten, and never run as Python."""
