"""A model bound to trials: its likelihood, its effects, and simulation."""
