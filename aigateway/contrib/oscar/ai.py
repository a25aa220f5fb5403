"""The gateway imports this module at start-up, and these declare their tools and their job."""

from aigateway.contrib.oscar import descriptions, orders, products, stock

__all__ = ["descriptions", "orders", "products", "stock"]
