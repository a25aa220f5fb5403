"""What the admin and the commands do for a merchant, beyond the public services.

They diagnose usages and models, correct spend to an invoice, and copy the settings between sites.
They are kept out of `services` because a shop's code may not rely on them.
"""
