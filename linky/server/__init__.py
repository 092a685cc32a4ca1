"""Start-up, supervision and host-local state of an installation."""
