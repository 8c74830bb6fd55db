"""Lay out results as HTML, CSV and LaTeX. Nothing here computes a statistic."""
