"""Patterns of a few operations, such as compilers match, with their near misses, run on edge values."""
