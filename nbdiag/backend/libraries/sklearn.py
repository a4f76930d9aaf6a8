"""ScikitLearn."""

from nbdiag.backend.library import Library


class ScikitLearn(Library):
    name = "sklearn"


LIBRARY = ScikitLearn()
