"""PyTorch."""

from nbdiag.backend.libraries.torch.adapter import Torch

LIBRARY = Torch()
