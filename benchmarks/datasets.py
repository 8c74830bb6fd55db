"""The benchmarks' data: simulated on first use, or public sets kept beside the repository."""

import subprocess
import sys
from pathlib import Path

import bayeslearn as bl

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared"
SIMULATED = {"D1": {"outcome": "feedback"}, "D2": {"outcome": "feedback"}}
SIMULATED |= {name: {} for name in ("D3", "D4", "D5", "D6")}

_MILETIC = {"participant": "pp", "cue": "stimulus_set", "response": "choiceIsHighP"}
_ROUHANI = {"participant": "subject", "cue": "deck", "response": "estimate", "outcome": "reward"}
_TWO_STEP = {"response": "choice1", "response_2": "choice2"}
_FONTANESI = {
    "run": "block_label",
    "options": ["cor_option", "inc_option"],
    "reward": ["f_cor", "f_inc"],
    "response": "accuracy",
}
FILES = {
    "weather-prediction": ("data/weather-prediction/trials.csv", {"cue": "pattern"}),
    "miletic2021": ("data/miletic2021/exp1.csv", _MILETIC | {"reward": "outcome"}),
    "hddm-pst": ("data/hddm-pst/rlddm_data.csv", {}),
    "rouhani2021": ("data/rouhani2021/exp2_learning.csv", _ROUHANI),
    "reversal3-zorowitz2023": ("data/reversal3-zorowitz2023/trials.csv", {"reward": "outcome"}),
    "twostep-zorowitz2023": ("data/twostep-zorowitz2023/trials.csv", _TWO_STEP),
    "fontanesi2019": ("data/fontanesi2019/trials.csv", _FONTANESI),
}
_OPTIONS = {"fontanesi2019": {"positions": (1, 0)}}


def simulated(name):
    """The file of one of D1 to D6, which programs that do not use bayeslearn write."""
    path = HERE / "simulated" / f"{name}.csv"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        for script in (HERE / "other_tools").glob("simulate_*.py"):
            subprocess.run([sys.executable, script, path.parent], check=True)
    return path


def load(name, model, seed=1):
    """A file's trials, or a design simulated from the model."""
    if name in bl.DESIGNS:
        return bl.read_trials(bl.simulate(model, name, seed=seed))
    if name in SIMULATED:
        return bl.read_trials(simulated(name), SIMULATED[name])
    path, columns = FILES[name]
    if not (SHARED / path).exists():
        raise SystemExit(f"{name} is not part of the repository, and {SHARED / path} is absent.")
    return bl.read_trials(SHARED / path, columns, **_OPTIONS.get(name, {}))
