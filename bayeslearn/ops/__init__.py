"""Thin PyTensor Ops and PyMC distributions around the kernels."""
