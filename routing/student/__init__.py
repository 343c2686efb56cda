"""The local model that learns from the teachers. Nothing here imports Django."""
