import os
import subprocess
import sys

import bayeslearn as bl

SCRIPT = """
import bayeslearn as bl
from bayeslearn.inference.likelihood import bind

frame = bl.read_trials("{path}")
likelihood = bind("delta-diffusion-basic", frame)
print([x.tolist() for x in likelihood.with_gradient(likelihood.start() + 0.05)])
"""


def test_fresh_and_cached_kernels_give_the_same_bits(tmp_path):
    path = tmp_path / "trials.csv"
    frame = bl.simulate("delta-diffusion-basic", "sewell2019", seed=1, participants=5, trials=600)
    frame.to_csv(path, index=False)
    command = [sys.executable, "-c", SCRIPT.format(path=path.as_posix())]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    fresh, cached = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert any((tmp_path / "cache").rglob("*.nbc"))
    assert fresh == cached
