"""The tuned paths, which change no result beyond rounding. `paths` chooses among them."""
