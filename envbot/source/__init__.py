"""This package gives the files of a folder or a commit, and says which ones a path means."""
