"""The work behind `compare`, `plan` and `reproduce`: questions that take many runs to answer."""
