"""The JSON models that the command and the pages share, and their text for a terminal."""
