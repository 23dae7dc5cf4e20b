"""Oddsmith turns a business table into a yes/no predictor."""
