"""The pipelines behind `pulseseg.foreground` and its siblings. Private."""
