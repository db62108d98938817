"""Turns the API's JSON into values. Only the fields named here are ever decoded."""
