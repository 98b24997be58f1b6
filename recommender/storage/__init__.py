"""What outlives a process: snapshots, models, labels and jobs."""
