"""The screens where staff talk with the shop's agent."""
