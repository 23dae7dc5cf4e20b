"""A column of free text, which becomes one number: the score of its words."""
