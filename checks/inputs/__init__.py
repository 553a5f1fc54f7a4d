"""From settings and files to a problem."""
