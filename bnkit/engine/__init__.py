"""Variable elimination on arrays alone: planned from shapes, and run by a small family of kernels.

Read in this order: factors, planning, kernels, workspace, run.
"""
