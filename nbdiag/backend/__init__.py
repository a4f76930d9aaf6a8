"""What array ops require and produce, worked out on specs that hold no data."""
