"""`fit` and `predict`."""
