"""OpenCV."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from nbdiag.backend.failure import Failure
from nbdiag.backend.libraries.opencv import errors, functions
from nbdiag.backend.library import Rule
from nbdiag.backend.rules.dialect import ArrayLibrary
from nbdiag.backend.violation import Violation


class OpenCV(ArrayLibrary):
    name = "opencv"
    functions: ClassVar[Mapping[str, Mapping[str, Rule]]] = {"cv2": functions.RULES}

    def explain(self, failure: Failure) -> Violation | None:
        return errors.explain(failure)


LIBRARY = OpenCV()
