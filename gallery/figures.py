"""Remake the manual's figures: python gallery/figures.py docs/figures."""

import runpy

for script in (
    "fast_linking",
    "nipcnn_results",
    "nipcnn_stages",
    "states",
    "fusion",
    "impulse_noise",
    "signatures",
    "beta_study",
    "nif_study",
    "epsilon_study",
    "multi_scaling",
    "oscillation",
    "grid_waves",
    "before_after",
    "choosing",
    "foreground_stages",
    "comparison",
    "ridge_stages",
    "grow_stages",
    "region_stages",
):
    runpy.run_module(script, run_name="__main__")
