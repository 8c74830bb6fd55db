import numpy as np
import pandas as pd
import pytest

import bayeslearn as bl
from bayeslearn.recovery.models import CRITERIA
from bayeslearn.recovery.replicates import Replicate, Replicates
from bayeslearn.sampler.settings import Settings


@pytest.mark.parametrize("criterion", CRITERIA)
def test_both_rating_models_are_recovered_on_a_nine_point_scale(model_recovery, criterion):
    assert np.array_equal(model_recovery.confusion(criterion), np.eye(2))


def test_scores_are_those_that_compare_reports(monkeypatch, nine_point_schedule, quick):
    fits, fit = [], Replicate.fit
    monkeypatch.setattr(Replicate, "fit", lambda *given: fits.append(fit(*given)) or fits[-1])
    models, options = ["simple-delta", "distributed"], {"participants": 2, "trials": 20}
    result = bl.recover_models(models, nine_point_schedule, 1, scale=(1, 9), **options, **quick)
    assert fits[0].trials.scale.points == 9
    table = bl.compare(
        fits[:2], new_participant=False, marginal_likelihood=False, sensitivity=False, cores=1
    ).table
    expected = table.loc[models, ["elpd_loo", "elpd_waic", "bic"]].to_numpy()
    assert result.scores[list(CRITERIA)][:2].to_numpy() == pytest.approx(expected)


def test_matrices_count_every_replicate():
    names = a, b = "simple-delta", "distributed"
    # The first model wins 3 of its own 4; the second wins 2, loses 1, and 1 fails.
    winners = {(a, 1): a, (a, 2): a, (a, 3): a, (a, 4): b, (b, 1): b, (b, 2): b, (b, 3): a}
    rows = [(*key, x, x == best, 0, -(x == best)) for key, best in winners.items() for x in names]
    scores = pd.DataFrame(rows, columns=["generating", "replicate", "fitted", *CRITERIA])
    status = pd.DataFrame([*winners, (b, 4)], columns=["generating", "replicate"])
    replicates = Replicates(1, Settings(), status, scores)
    result = bl.ModelRecovery(tuple(map(bl.model, names)), "", {}, replicates)
    for criterion in ("loo", "bic"):
        assert result.confusion(criterion).values.tolist() == [[0.75, 0.25, 0], [0.25, 0.5, 0.25]]
        assert np.allclose(result.inversion(criterion), [[3 / 4, 1 / 3, 0], [1 / 4, 2 / 3, 1]])
    assert result.confusion("waic")["(none)"].eq(1).all()  # all ties


@pytest.mark.parametrize(
    ("models", "truth", "message"),
    [
        ("delta-choice", "prior", "two or more"),
        (["delta-choice", "delta-choice"], "prior", "name of its own"),
        (["delta-choice", "delta-diffusion"], "prior", "different kinds"),
        (["diffusion-fixed", "delta-diffusion"], {"boundary": 1}, "an entry for each"),
    ],
)
def test_contests_that_make_no_sense_are_refused(models, truth, message):
    with pytest.raises(bl.InputError, match=message):
        bl.recover_models(models, "sewell2019", truth=truth)
