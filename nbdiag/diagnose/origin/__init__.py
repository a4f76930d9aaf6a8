"""Where a bad value came from: the notebook is replayed over specs, and the data flow is read backwards."""
