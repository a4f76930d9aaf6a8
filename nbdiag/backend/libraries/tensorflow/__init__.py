"""TensorFlow."""

from nbdiag.backend.libraries.tensorflow.adapter import TensorFlow

LIBRARY = TensorFlow()
