"""Viewsets of the viz app, one module for each resource."""
