"""Each kind of result, listed in `schema.KINDS`: the model that is stored, and the view that lays it out."""
