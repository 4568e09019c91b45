"""The GitHub Action's jobs. They read commits, so that only committed files can ever go live."""
