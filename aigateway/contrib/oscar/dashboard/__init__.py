"""Approvals, bulk runs and the Assistant, inside Oscar's dashboard."""

# Of these screens' URLs. Settings import it through the menu, so this module imports nothing.
NAMESPACE = "aigateway_dashboard"
