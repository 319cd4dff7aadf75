"""Downloads from, and grade sheets for, learning management systems."""
