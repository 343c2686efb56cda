"""Running a site: probes, metrics, logs, backups."""
