"""Write the fixture of the current format: `python tests/inference/saved/write_fixture.py`.

Run it when the format changes. The fixtures of released formats are never written again.
"""

import json
from pathlib import Path

import bayeslearn as bl
from bayeslearn.results.storage import FORMAT_VERSION

if __name__ == "__main__":
    frame = bl.simulate("delta-diffusion", "sewell2019", participants=2, trials=20, seed=1)
    frame["block"] = frame.groupby("participant").cumcount() // 10 + 1
    frame.loc[frame.index[4], ["response", "rt"]] = None
    model = bl.model("delta-diffusion", effects={"boundary": "block"})
    trials = bl.read_trials(frame, deadline=5)
    fit = bl.fit(model, trials, seed=1, draws=15, tune=120, attempts=1, cores=1, progress=False)
    path = Path(__file__).with_name(f"format-{FORMAT_VERSION}.nc")
    fit.save(path)
    medians = fit.summary()["median"].to_dict()
    path.with_suffix(".json").write_text(json.dumps(medians, indent=1) + "\n")
