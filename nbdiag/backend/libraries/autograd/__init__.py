"""autograd."""

from nbdiag.backend.libraries.autograd.adapter import Autograd

LIBRARY = Autograd()
