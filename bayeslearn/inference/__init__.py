"""Priors and hierarchy, whitening, sampling, diagnostics, maximum likelihood and saved fits."""
