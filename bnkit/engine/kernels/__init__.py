"""Plain Python over arrays, which numba compiles once that pays."""
