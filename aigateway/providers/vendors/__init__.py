"""The providers that ship with the gateway: their addresses and their habits."""
