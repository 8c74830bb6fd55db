"""The built-in learners, a file each. Every `Learner` in this folder joins the catalogue."""
