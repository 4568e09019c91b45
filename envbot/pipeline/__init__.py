"""The data's way through every job: load, fetch, plan, then apply or sync."""
