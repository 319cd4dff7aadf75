"""Runs student code in a confined process and returns plain data."""
