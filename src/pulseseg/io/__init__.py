"""Read images and save results as the command does, with their units and orientation."""

lazy from pulseseg.io._pixels import Picture
lazy from pulseseg.io._public import read, read_frames, read_labels, write

__all__ = ["Picture", "read", "read_frames", "read_labels", "write"]
