"""The screens for tools: the Assistant, the list of tools, their log and MCP tokens."""
