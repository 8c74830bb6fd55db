"""Which model predicts best, by how much, for whom, and how far that can be trusted."""
