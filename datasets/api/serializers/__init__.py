"""Serializers of the datasets app, one module for each resource."""
