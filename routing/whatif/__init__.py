"""What a draft policy would have done to recent traffic. Nothing here writes."""
