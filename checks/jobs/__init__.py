"""The work of each command: a file, or a folder where it has several parts."""
