"""How vehicles move on a road."""
