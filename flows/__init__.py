"""Prefect flows, deployments and local services."""

import os

# Prefect reads these when it is imported, which only this package does. Without both it reports usage.
os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
