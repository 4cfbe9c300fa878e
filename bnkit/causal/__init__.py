"""What interventions do, and whether observation can tell it."""
