"""This package renders reports. Whatever comes from outside is masked, and stays text."""
