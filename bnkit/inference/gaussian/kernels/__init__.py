"""Elimination among linear equations with noise, on arrays alone."""
