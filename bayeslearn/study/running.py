"""Run a study."""

from __future__ import annotations  # `help` would otherwise evaluate `Results`, which loads late

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayeslearn.study.plan import make_plan
from bayeslearn.study.resources import Resources
from bayeslearn.study.source import read_study

if TYPE_CHECKING:
    from bayeslearn.study.results import Results


def run(
    study: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    cores: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    **changes: Any,
) -> Results:
    """Check a whole study, fit it, and write its report. Finished fits in `out` are reused.

    Args:
        study: a TOML file, a shipped study's name, or a mapping with a study file's keys.
        out: the folder for the results; by default results/<name>.
        overwrite: replace the results of a different analysis.
        cores: how many to use; by default all.
        scheduler: a Dask scheduler's address, or a client, on which to run the fits.
        changes: keys that replace the study's own, such as `seed` or `sampler`.
    """
    resources, plan = Resources(cores, scheduler, progress), make_plan(read_study(study, changes))
    name = plan.source.name + "-prior" * plan.source.keys.prior_only
    folder = Path("results", name) if out is None else Path(out)
    # Imported late, so that a mistake in the study or its data is answered without Numba.
    if plan.source.keys.checks:
        from bayeslearn.study.checking import check_study

        return check_study(plan, folder, overwrite, resources)
    if plan.source.keys.prior_only:
        from bayeslearn.study.priors import prior_study

        return prior_study(plan, folder, overwrite)
    from bayeslearn.study.fitting import fit_study

    return fit_study(plan, folder, overwrite, resources)
