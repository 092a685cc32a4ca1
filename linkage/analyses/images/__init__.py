"""Connection discovery from shared images: users who share similar images tend to be connected."""
