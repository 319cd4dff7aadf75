"""From exercise declarations and lesson text to keys and notebooks."""
