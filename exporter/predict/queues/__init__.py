"""What Kueue and Volcano would do with a workload, before its pods reach a scheduler."""
