"""Shows the diagnosis: metrics, probes, the page and its JSON."""
