"""The path of a call: route, admit, send, check the answer, settle.

This package is private. Shops call it through `aigateway.services.gateway`.
"""
