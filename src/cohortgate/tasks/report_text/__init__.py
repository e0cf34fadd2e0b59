"""Generated reports against radiologists': their findings, and their wording."""
