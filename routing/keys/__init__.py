"""The admins' pages for API keys."""
