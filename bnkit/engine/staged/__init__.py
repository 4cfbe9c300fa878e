"""Large plans, which are worth a longer search and run in stages that Python drives.

Read in this order: inputs, tree, annealing, schedule, tiling, program, running, questions.
"""
