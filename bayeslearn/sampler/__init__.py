"""NUTS for a population, in coordinates where the posterior is close to a standard normal."""
