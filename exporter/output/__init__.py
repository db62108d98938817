"""Turns diagnoses and fixes into the JSON models that the command and the pages share, and into text."""
