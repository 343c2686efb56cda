"""Recorded traffic through the real cascade, in a throwaway store."""
