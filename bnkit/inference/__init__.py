"""The solvers, which lower a model onto the engine. `solvers` chooses one."""
