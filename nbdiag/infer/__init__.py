"""Side-effect-free reads of live values, and the one abstract interpreter that works on them."""
