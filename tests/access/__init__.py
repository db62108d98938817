"""Credentials, side by side with the real kubectl."""
