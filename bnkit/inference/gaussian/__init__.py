"""Exact answers where discrete nodes switch between linear Gaussian models.

Read in this order: equations, kernels, conditioning, solver, rows.
"""
