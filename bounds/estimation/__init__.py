"""The theorems' constants, measured from data: exactly where possible, or else bracketed."""
