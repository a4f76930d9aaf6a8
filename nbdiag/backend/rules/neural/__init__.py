"""What the layers and losses of any neural network library require of their inputs. Dtypes are left to the adapters."""
