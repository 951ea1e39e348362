"""The tables of review: people, edits, leases and cross-checks. A change here needs a migration."""
