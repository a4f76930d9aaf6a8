"""The adapter for autograd."""

from nbdiag.backend.rules.dialect import ArrayLibrary


class Autograd(ArrayLibrary):
    name = "autograd"
