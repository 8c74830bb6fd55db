"""Hierarchical Bayesian inference on models of human learning."""

import lazy_loader

# The public names are listed in `__init__.pyi`. They load on first use, so that the command
# can answer simple questions without importing PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
