"""This package turns YAML files into the model, and gives the line of every problem."""
