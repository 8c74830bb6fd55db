"""Whatever the table and options, reading gives consistent trials or an InputError."""

import numpy as np
import pandas as pd
import pytest

from bayeslearn.data.coded import KIND_NAMES
from bayeslearn.data.derived import to_frame
from bayeslearn.data.describe import describe
from bayeslearn.data.roles import ROLES
from bayeslearn.data.storage import fingerprint, from_dataset, narrowed, to_dataset
from bayeslearn.data.tasks.simulated import draw_schedule, with_choices
from bayeslearn.data.trials import as_coded, read_trials
from bayeslearn.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ODD_CELLS = [None, "", "NA", "none", "x+y", -999, -1, 0, 999, 0.5, 1e308, np.inf, True, "é", [1, 2]]
ODD_OPTIONS = [
    *ODD_CELLS,
    np.nan,
    [],
    {},
    ("A", "B"),
    (0, 1),
    [1, 2, 3],
    {"cue": "u"},
    "cue",
    10**400,
]
OPTIONS = {
    "deadline": [1, 0.1],
    "rt_window": [(0.4, 1), (0, np.inf)],
    "scale": [(0, 100), (0, 3, 1)],
    "keep": [{"cue": "u"}, {"participant": [1]}, {"response": None}],
    "encoding": ["utf-16", "ascii", "hex"],
    "upper": ["B", 2],
    "rt_unit": ["s", "ms"],
    "sheet": ["*"],
    "match_case": [True, False],
    "split_cues": [False],
    "labels": [(1, 2), (1, 2, 3, 4), ("A", "B", "C")],
    "missing": [1, "A", (-1, 999)],
    "positions": [(1, 2), ("A", "B")],
    "na": ["label", "empty"],
    "carry": ["extra"],
}


def pick(rng, values):
    return values[rng.integers(len(values))]


def some_table(rng):
    count = pick(rng, [1, 2, 5, 12, 30])

    def draw(*values):
        return [pick(rng, values) for _ in range(count)]

    step = np.arange(count)
    forms = [
        {"response": draw("A", "B"), "outcome": draw("A", "B"), "probability": draw(0.4, 0.6)},
        {"response": draw(1, 2, 3), "outcome": draw(1, 2, 3), "feature_1": draw(0, 1)},
        {"response": draw(*range(101)), "outcome": draw(*range(101))},
        {"response": draw(1, 2), "reward": draw(0, 1), "forgone": draw(0, 1), "q_init": 0},
        {"response": draw(1, 2, 3, 4), "reward": draw(50, 100), "loss": draw(0, -25)},
        {
            "response": draw(1, 2),
            "state": draw(1, 2),
            "response_2": draw(1, 2),
            "reward": draw(0, 1),
        },
        {"option_1": 1, "option_2": draw(2, 3), "response": 1, "reward_1": step, "reward_2": 2},
        {"option_1": 1, "option_2": 2, "scheduled_1": step, "scheduled_2": 1},
        {"response": draw(1, 2), "reward": draw(0, 1), "probability": 0.6},
        {"subjID": 1, "type": draw(12, 34), "choice": draw(0, 1), "reward": draw(0, 1)},
        {"subjID": 1, "level1_choice": draw(1, 2), "level2_choice": draw(1, 4), "reward": 1},
        {"subj_idx": 1, "feedback": draw(0, 1), "rt": rng.normal(size=count), "time_elapsed": step},
    ]
    common = {"participant": step // 8 + 1, "run": step // 6, "block": step // 3, "trial": step}
    common |= {"cue": draw("u", "v"), "rt": 0.3 + rng.random(count), "extra": 1}
    cells = {name: x for name, x in (common | pick(rng, forms)).items() if rng.random() < 0.93}
    table = pd.DataFrame(cells, index=step)
    for header in (header for header in table if rng.random() < 0.12):
        odd, share = pick(rng, ODD_CELLS), pick(rng, [0.15, 1])
        table[header] = [odd if rng.random() < share else x for x in table[header]]
    return table


def some_options(rng, table):
    options = {
        name: pick(rng, usual if rng.random() < 0.7 else ODD_OPTIONS)
        for name, usual in OPTIONS.items()
        if rng.random() < 0.07
    }
    headers = [*table, None, list(table)[-2:]]
    return options | {"columns": {x: pick(rng, headers) for x in ROLES if rng.random() < 0.03}}


def read_every_way(seed, folder):
    """How many kinds of model could read one random table."""
    rng = np.random.default_rng(seed)
    source = table = some_table(rng)
    if rng.random() < 0.3:
        table.to_csv(source := folder / "trials.csv", index=False)
    try:
        trials = read_trials(source, **some_options(rng, table))
    except InputError:
        return 0
    read = 0
    for kind in KIND_NAMES:
        try:
            describe(trials, kind)
            coded = trials.coded(kind, responses=not trials.is_schedule)
        except InputError:
            continue
        read += 1
        assert len(to_frame(coded)) == len(coded) == coded.offsets[-1]
        assert fingerprint(from_dataset(to_dataset(narrowed(coded)))) == fingerprint(
            narrowed(coded)
        )
        if coded.labels:
            assert len(set(coded.labels)) == len(coded.labels) >= 2
            assert ((coded.offered == coded.choice[:, None]).any(axis=1) | (coded.choice < 0)).all()
            assert np.isnan(coded.payoffs[coded.choice < 0]).all()
            assert not np.isinf(coded.payoffs).any()
            first, rt = coded.offered[:, 0], 0.3 + rng.random(len(coded)) / 2
            simulated = with_choices(coded, draw_schedule(coded, rng), first, rt, 0 * first)
            assert len(to_frame(simulated)) == len(coded)
    return read


@pytest.mark.parametrize("batch", range(4))
def test_a_result_or_a_message(batch, tmp_path):
    read = [read_every_way(100 * batch + seed, tmp_path) for seed in range(50)]
    assert 10 < np.count_nonzero(read) < 45


@pytest.mark.parametrize("name", [*OPTIONS, "columns"])
def test_any_value_of_an_option(name, choices, write):
    path, outcomes = write(choices.to_csv(index=False)), set()
    for value in ODD_OPTIONS:
        try:
            outcomes.add(len(as_coded(read_trials(path, **{name: value}), "timed-choice")))
        except InputError:
            outcomes.add(0)
    assert 6 in outcomes <= {0, 6}
