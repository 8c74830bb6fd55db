"""Checks on simulated experiments: parameter recovery, model recovery and calibration."""
