"""The maths, once. Kernels know NumPy and Numba, and no framework."""
