"""TensorFlow's names for the shared rules."""

from nbdiag.backend.rules.dialect import ArrayLibrary


class TensorFlow(ArrayLibrary):
    name = "tensorflow"
