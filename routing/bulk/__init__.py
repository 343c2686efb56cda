"""Many cases at once: batches, imports and exports."""
