"""Write operations on researchers, workspaces, tokens and the audit log."""
