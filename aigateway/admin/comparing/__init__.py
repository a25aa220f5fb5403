"""Compare: would another model, or other instructions, do for a usage?"""
