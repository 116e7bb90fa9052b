"""Manifests of the released models, and what the official code computes on seeded weights."""
