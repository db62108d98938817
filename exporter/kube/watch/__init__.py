"""Keeps a copy of the watched kinds current, as client-go's informers do."""
