"""OpenCV."""

from nbdiag.backend.library import Library


class OpenCV(Library):
    name = "opencv"


LIBRARY = OpenCV()
