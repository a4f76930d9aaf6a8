"""Rules for torch's functions and methods, where they differ from the shared ones."""
