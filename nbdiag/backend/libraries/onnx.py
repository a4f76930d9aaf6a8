"""Onnx."""

from nbdiag.backend.library import Library


class Onnx(Library):
    name = "onnx"


LIBRARY = Onnx()
