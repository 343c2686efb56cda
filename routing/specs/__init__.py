"""Configuration as validated, immutable values, shared by TOML files, forms and the store."""
