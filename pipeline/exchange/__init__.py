"""Labels and maps into a workspace, and verified tracks out of it."""
