"""From submitted files to results."""
