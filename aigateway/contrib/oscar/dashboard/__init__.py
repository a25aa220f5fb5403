"""Approvals, bulk runs and the Assistant, inside Oscar's dashboard."""
