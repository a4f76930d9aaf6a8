"""Models of `torch.nn`'s modules, and the rules of `torch.nn.functional` that they share."""
