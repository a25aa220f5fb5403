"""Tools, a description job and dashboard screens for django-oscar."""
