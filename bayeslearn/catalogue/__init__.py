"""Parameters, learners, response rules and named models, as frozen picklable data."""
