"""Fujimoto et al.'s gray-level multi-scaling and chaotic neurons."""
