"""Manifests: reading them, refusing those that are not valid, and what `kubectl apply` would make of them."""
