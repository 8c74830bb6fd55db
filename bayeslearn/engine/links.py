"""Links between a parameter's natural scale and the scale of its coefficients."""

from bayeslearn.engine.jit import inlined
from bayeslearn.engine.vector_math import exp, log, logistic

IDENTITY, LOG, LOGIT = range(3)
CODES = {"identity": IDENTITY, "log": LOG, "logit": LOGIT}
# Columns of a table of links. A parameter with no coefficients takes the value CONSTANT.
LINK, CEILING, CONSTANT = range(3)


@inlined
def to_link(link: float, ceiling: float, value: float) -> float:
    if link == IDENTITY:
        return value
    return log(value) if link == LOG else log(value / (ceiling - value))


@inlined
def from_link(link: float, ceiling: float, x: float) -> float:
    if link == IDENTITY:
        return x
    return exp(x) if link == LOG else ceiling * logistic(x)


@inlined
def link_slope(link: float, ceiling: float, value: float) -> float:
    if link == IDENTITY:
        return 1.0
    return value if link == LOG else value * (1 - value / ceiling)
