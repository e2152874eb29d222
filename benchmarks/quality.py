"""Accuracy and time beside the peers: python benchmarks/quality.py DATA_FOLDER [PLOT.png]"""

import sys
from functools import partial

import numpy as np
import peers
from labelled_sets import REAL, real_cases
from matplotlib.figure import Figure
from timing import print_header, print_row, race

import pulseseg

ROUGH = {
    "documents": {"OpenCV threshold": peers.opencv_threshold, "Sauvola": peers.sauvola},
    "nuclei": {"OpenCV watershed": peers.opencv_watershed},
}


def measured(cases, name):
    """For ours, the tuned peer and any rough ones: the mean score and the ns a pixel."""
    title, tuned = peers.TUNED[name]
    scores, times = [], []
    for case in cases:
        calls = [
            partial(getattr(pulseseg, case.task), case.image, **case.options),
            partial(tuned, case.image, peers.polarity_of(case.image, case.truth)),
            *(partial(rough, case.image) for rough in ROUGH.get(name, {}).values()),
        ]
        scores.append([case.score(call(), case.truth) for call in calls])
        times.append(race(*calls, seconds=0.1))
    costs = np.sum(times, axis=0) / sum(case.truth.size for case in cases) * 1e9
    results = zip(np.mean(scores, axis=0), np.min(scores, axis=0), costs, strict=True)
    return dict(zip(["pulseseg", title, *ROUGH.get(name, {})], results, strict=True))


def plot(results, path):
    figure = Figure((9, 3.4), layout="constrained")
    for ax, name, score in zip(figure.subplots(1, 2), ROUGH, ("F", "object F1"), strict=True):
        for method, (mean, _, cost) in results[name].items():
            ax.plot(cost, mean, "o", color="C3" if method == "pulseseg" else "C0")
            ax.annotate(method, (cost, mean), (0, 7), textcoords="offset points", ha="center")
        ax.set(title=name, xscale="log", xlabel="nanoseconds a pixel", ylabel=score)
        ax.margins(0.3, 0.2)
    figure.savefig(path, dpi=90)


def run(data_folder, plot_path=None):
    results = {}
    print_header(
        "set", "pulseseg", "worst image", "tuned peer", "its score", "ns a pixel", "times as fast"
    )
    for name in REAL:
        results[name] = measured(real_cases(data_folder, name), name)
        (_, (ours, worst, cost)), (peer, (theirs, _, their_cost)), *_ = results[name].items()
        speeds = f"{cost:.0f}", f"{their_cost / cost:.1f}"
        print_row(name, f"{ours:.3f}", f"{worst:.2f}", peer, f"{theirs:.3f}", *speeds)
    print_header("set", "method", "score", "ns a pixel")
    for name in ROUGH:
        for method, (mean, _, cost) in results[name].items():
            print_row(name, method, f"{mean:.3f}", f"{cost:.1f}")
    if plot_path:
        plot(results, plot_path)


if __name__ == "__main__":
    run(*sys.argv[1:])
