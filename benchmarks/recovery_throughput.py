"""Replicates a minute with one worker and with two, and the share of a replicate that is set-up.

    python benchmarks/recovery_throughput.py [--replicates 12] [--model NAME]

Run it on an idle machine with two cores or more. Each worker first runs a replicate that is timed
apart, because a process loads the sampler once however many replicates follow.
"""

import argparse
import time

import bayeslearn as bl


def timed(model, replicates, workers):
    began = time.perf_counter()
    size = {"participants": 4, "trials": 60}
    options = {"truth": "typical", "seed": 1, "workers": workers, "progress": False}
    result = bl.recover(model, "sewell2019", replicates, **size, **options)
    return result, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=12)
    parser.add_argument("--model", default="delta-diffusion-basic")
    arguments = parser.parse_args()
    results, seconds = {}, {}
    for workers in (1, 2):
        _, start_up = timed(arguments.model, workers, workers)
        results[workers], seconds[workers] = timed(arguments.model, arguments.replicates, workers)
        replicates = results[workers].replicates
        print(
            f"workers={workers}: {60 * arguments.replicates / seconds[workers]:.1f} replicates a "
            f"minute, after {start_up:.1f} s for the first; set-up {replicates.setup_share:.1%}. "
            f"{replicates}"
        )
    same = results[1].estimates.equals(results[2].estimates)
    print(f"Two workers give {seconds[1] / seconds[2]:.2f}x. Identical results: {same}.")


if __name__ == "__main__":
    main()
