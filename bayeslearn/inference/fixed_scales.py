"""Tell nutpie where a whitened posterior lies and how wide it is, for which it has no option.

Thousands of scales, estimated from a few draws, are worse than those that whitening gave. Knowing
them, nutpie can also follow the normal part of the posterior exactly, so that only what whitening
missed limits the step size, and not the number of people.
"""

from typing import Any

import numpy as np
from nutpie.compiled_pyfunc import PyFuncModel

OPTIONS = {"exact_normal_trajectory": True}


class FixedScales(PyFuncModel):
    """A target for which nutpie adapts only the step size, and keeps its other first guesses."""

    def _make_sampler(self, settings: Any, *arguments: Any) -> Any:
        values = settings.as_dict()["settings"]
        values["adapt_options"] |= {"step_size_window": 1.0, "early_window": 0.0}
        settings.update_settings(values)
        return super()._make_sampler(settings, *arguments)


def first_gradient(start: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """What to answer nutpie's first call with, for coordinates in units of |start|.

    It guesses variances of 1 / |gradient| and means one unit uphill, and then evaluates afresh.
    """
    return -np.sign(start) * (start / scales) ** 2
