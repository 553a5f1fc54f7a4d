"""One module per kind of result. Each defines `view(record) -> Document`."""
