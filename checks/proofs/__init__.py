"""Checking the proofs: along a run, on the known counterexamples, and by search."""
