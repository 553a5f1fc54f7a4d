"""One process per agent: what an agent does, and what process 0 does before and after."""
