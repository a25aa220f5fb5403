"""Compares other models and instructions with a usage's present ones, on the bulk runner."""
