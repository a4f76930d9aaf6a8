"""Keras."""

from nbdiag.backend.libraries.keras.adapter import Keras

LIBRARY = Keras()
