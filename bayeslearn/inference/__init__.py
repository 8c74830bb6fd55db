"""Priors and hierarchy, whitening, sampling, diagnostics, simulation and saved fits."""
