"""The screens that say who answers: connections, models and tiers."""
