"""Normalisation, tokenisation and similarity of text."""
