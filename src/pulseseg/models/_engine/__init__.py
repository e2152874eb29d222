"""The compiled engines that run the pulse networks."""
