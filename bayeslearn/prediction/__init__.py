"""What a fitted model predicts: checks against the data, and trial-wise trajectories."""
