"""Running the service: access, status, logs, backups and deletion."""
