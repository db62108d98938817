"""The running exporter: its metrics, probes, history and pages."""
