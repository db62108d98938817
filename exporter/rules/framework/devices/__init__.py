"""The model of the DRA allocator. It is imported only once a pod with a ResourceClaim waits."""
