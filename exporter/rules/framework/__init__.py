"""What every rule is given, and what it returns."""
