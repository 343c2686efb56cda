"""A student's life, off the request path: fit, certify, shadow, promote."""
