"""Video to candidates, and verified tracks to a release."""
