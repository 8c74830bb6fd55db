"""The conclusion that the numbers support, and no more."""

import pandas as pd

from bayeslearn.comparison import criteria
from bayeslearn.comparison.scores import Scores
from bayeslearn.data.wording import counted, joined
from bayeslearn.results.cautions import fits_the_rounding

_MOST_HIGH_K = 0.05  # share of trials


def decide(scores: Scores, table: pd.DataFrame) -> tuple[str | None, str]:
    """The winner, if there is one, and the verdict in words."""
    leader, *rivals = table.index
    if not rivals:
        state = "" if table.loc[leader, "converged"] else " It has not converged."
        return None, f"Only {leader} was fitted, so there is nothing to compare it with.{state}"

    behind = criteria.clearly_behind(scores.trials["elpd_loo"], leader)
    close = [name for name in rivals if not behind[name]]
    lead = _lead(scores, table, (close or rivals)[0])
    doubts = _doubts(scores, table, clear=not close)
    if close:
        who = joined([leader, *close]) if len(close) < len(rivals) else "These models"
        beaten = [name for name in rivals if behind[name]]
        sentences = [f"{who} cannot be told apart.", lead]
        sentences += [f"{leader} predicts clearly better than {joined(beaten)}."] if beaten else []
    else:
        sentences = ["No winner is declared." if doubts else f"{leader} predicts best.", lead]

    unconverged = [name for name in rivals if not table.loc[name, "converged"]]
    if unconverged and len(unconverged) < len(rivals):
        sentences.append(f"{joined(unconverged)} did not converge, and may deserve another rank.")
    sentences += [*doubts, *_other_criteria(scores, table)]
    return None if close or doubts else leader, " ".join(sentences)


def _lead(scores: Scores, table: pd.DataFrame, rival: str) -> str:
    leader, row = table.index[0], table.loc[rival]
    gaps = criteria.by_person(criteria.differences(scores.trials["elpd_loo"], leader))[rival]
    text = f"By LOO, {leader} is ahead of {rival} by {abs(row['elpd_diff']):,.1f} "
    if len(gaps) == 1:
        return text + f"(SE {row['dse']:,.1f} across trials), for this one participant."
    return text + (
        f"(SE {row['dse_participants']:,.1f} across participants, {row['dse']:,.1f} across "
        f"trials), and does better for {(gaps < 0).sum():,} of {len(gaps):,} people."
    )


def _doubts(scores: Scores, table: pd.DataFrame, clear: bool) -> list[str]:
    """What stands between the leader and a win, besides the size of its lead."""
    leader, rivals, found = table.index[0], table.index[1:], []
    if not table.loc[leader, "converged"]:
        unconverged = joined(table.index[~table["converged"]])
        found.append(f"{unconverged} did not converge, so these scores cannot be trusted.")
    elif not table.loc[rivals, "converged"].any():
        found.append(f"{joined(rivals)} did not converge, so there is no sound score to beat.")

    fit = scores.fits[leader]
    if fits_the_rounding(fit.likelihood, fit.posterior):
        found.append(
            f"{leader} is fitting people's habit of giving round numbers, with very narrow "
            "widths, so its lead is no evidence about what they learn."
        )
    if clear and (shaky := [name for name in rivals if _rests_on_high_k(scores, leader, name)]):
        found.append(
            f"The lead over {joined(shaky)} rests on trials whose LOO estimates are unreliable "
            "(high Pareto k)."
        )
    gaps = criteria.differences(scores.people["elpd"], leader)
    if (better := (gaps.sum() > 0) & criteria.clear_of_noise(gaps)).any():
        found.append(
            f"The criteria conflict: a new participant is predicted clearly better by "
            f"{joined(better.index[better])}."
        )
    return found


def _rests_on_high_k(scores: Scores, leader: str, rival: str) -> bool:
    high = scores.trials["high_k"][[leader, rival]].any(axis=1).to_numpy()
    others = scores.trials["elpd_loo"][~high]
    return high.mean() > _MOST_HIGH_K or not criteria.clearly_behind(others, leader)[rival]


def _other_criteria(scores: Scores, table: pd.DataFrame) -> list[str]:
    """Which model each of them puts first. Only those that cover the leader and a rival count."""
    leader, favourites = table.index[0], dict[str, list[str]]()
    for label, values in {
        "WAIC": table["elpd_waic"],
        "BIC": -table["bic"],
        "prediction for a new participant": table["elpd_new"],
        "marginal likelihood": table["log_ml"],
    }.items():
        if values.count() > 1 and pd.notna(values[leader]):
            favourites.setdefault(values.idxmax(), []).append(label)
    sentences = []
    if agreeing := favourites.pop(leader, None):
        sentences.append(f"{leader} also comes first by {joined(agreeing)}.")
    sentences += [f"But {name} comes first by {joined(x)}." for name, x in favourites.items()]
    unreliable = table["new_unreliable"].max()
    if unreliable > _MOST_HIGH_K * len(scores.people["elpd"]):
        sentences.append(
            "The new-participant scores are rough, being unreliable for up to "
            f"{counted(int(unreliable), 'participant')}."
        )
    return sentences
