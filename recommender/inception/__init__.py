"""INCEpTION's wire formats: messages, CAS in and out, project exports."""
