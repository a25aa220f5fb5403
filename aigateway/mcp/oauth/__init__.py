"""Lets an assistant get an MCP token by signing in with OAuth. It needs the `oauth` extra.

django-oauth-toolkit's backend and oauthlib speak the protocol. The toolkit's tables, views and
settings are left alone: there is one set of them in a project, so a shop that uses them for its
own API would find our clients registered there, and our tokens accepted.
"""
