"""The admin API. Its views only read requests and write responses: the services hold the rules."""
