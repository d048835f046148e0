"""Choosing and scaling recordings from a library, and generating what it lacks."""
