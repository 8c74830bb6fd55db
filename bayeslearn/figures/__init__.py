"""Figures of results. They lay numbers out and compute none."""
