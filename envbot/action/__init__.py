"""The action's jobs read commits, so that only committed files can ever go live."""
