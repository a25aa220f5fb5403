"""Carries the settings from one site to another, as `manage.py ai_settings` does.

The document names each row by its natural key, since ids differ between sites, and holds no secret.
"""
