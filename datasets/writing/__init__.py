"""Turns keyed examples into a published dataset directory."""
