"""The dashboards, in Grafana's Foundation SDK. `make generate` writes their JSON."""
