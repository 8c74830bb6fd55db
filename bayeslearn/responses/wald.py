"""First passage through one bound B, with unit noise and any drift v.

With x1 = (B - v t) / √t and x2 = (B + v t) / √t, the density and distribution function are

    f = B t^(-3/2) φ(x1)        F = Φ(-x1) + G,  with G = exp(2 B v) Φ(-x2)
    dF/dv = 2 B G               dF/dB = 2 v G - 2 φ(x1) / √t

Since exp(2 B v) φ(x2) = φ(x1), every tail is φ(x1) times a Mills ratio. Exponential factors are
held apart, so that F and 1 - F keep their relative accuracy however small they are.
"""

import math

from scipy.special import erfcx

from bayeslearn.engine.jit import inlined
from bayeslearn.responses.polynomial import fitted, polynomial

PEAK = 1 / math.sqrt(2 * math.pi)  # φ(0)
_KNEE = 4.5
# Φ(-x) exp(x²/2) (x + knee), to 1e-11, in powers of y = (x - knee) / (x + knee).
_TAIL = fitted(lambda y: erfcx(_KNEE * (1 + y) / (1 - y) / 2**0.5) * _KNEE / (1 - y), 14, -1, 1)


@inlined
def exponents(x1: float, x2: float) -> tuple:
    """The logs of the factor held apart from F, and of ρ: exp(-x1²/2) over that factor."""
    overshoot = min(x1, x2, 0.0)
    return (overshoot - x1) * (overshoot + x1) / 2, -overshoot * overshoot / 2


@inlined
def tails(x1: float, x2: float) -> tuple:
    """Over F's factor, F = [x1 < 0 or x2 < 0] + ρ · first, and G = [x2 < 0] + ρ · second."""
    far1, far2 = abs(x1) + _KNEE, abs(x2) + _KNEE
    per_both = 1 / (far1 * far2)
    per1, per2 = per_both * far2, per_both * far1
    tail1 = polynomial(_TAIL, 1 - 2 * _KNEE * per1) * (-per1 if x1 < 0 else per1)
    tail2 = polynomial(_TAIL, 1 - 2 * _KNEE * per2) * (-per2 if x2 < 0 else per2)
    return tail1 + tail2, tail2
