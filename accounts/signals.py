"""Signals through which the apps that depend on `accounts` react to its changes."""

from django.dispatch import Signal

# Sent with `workspace` before its row is deleted, so that receivers can delete its content.
pre_workspace_delete = Signal()
