"""The statistical models' claims against drawn problems."""
