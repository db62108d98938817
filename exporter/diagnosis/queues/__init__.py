"""Jobs that Kueue or Volcano holds back. `system.py` is what the two have in common."""
