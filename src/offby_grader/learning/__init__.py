"""The self-paced workspace."""
