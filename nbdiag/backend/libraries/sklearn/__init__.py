"""scikit-learn."""

from __future__ import annotations

from nbdiag.backend.failure import Failure
from nbdiag.backend.libraries.sklearn import errors, estimators, functions
from nbdiag.backend.rules.dialect import ArrayLibrary
from nbdiag.backend.violation import Violation


class ScikitLearn(ArrayLibrary):
    name = "sklearn"
    functions = functions.RULES
    models = estimators.MODELS

    def explain(self, failure: Failure) -> Violation | None:
        return errors.explain(failure)


LIBRARY = ScikitLearn()
