"""Keras's layers. Each takes the size of its weights from the first input that it is called on."""

from nbdiag.backend.libraries.keras.layers import base, core, merging, sequences, spatial

MODELS: dict[str, type[base.Layer]] = {
    "Layer": base.Layer,
    **core.MODELS,
    **merging.MODELS,
    **sequences.MODELS,
    **spatial.MODELS,
}
