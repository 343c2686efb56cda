"""The Jev drop-in: Jev's protocol in front of the cascade. docs/drop-in.md is its manual."""
