"""Bulk jobs that keep a django-modeltranslation or django-parler model translated."""
