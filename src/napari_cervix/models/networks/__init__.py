"""The torch networks. Their attribute names are the keys in weights.safetensors, and must not change."""
