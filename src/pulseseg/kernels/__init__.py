"""Compiled loops and the means to run them on tiles and threads. Private."""
