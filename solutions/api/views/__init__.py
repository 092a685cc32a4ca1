"""Viewsets of the solutions app, one module for each resource."""
