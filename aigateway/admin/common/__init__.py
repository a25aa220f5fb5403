"""Forms, fields, links and formatting that the screens share."""
