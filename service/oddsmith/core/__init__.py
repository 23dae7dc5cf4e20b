"""The mathematics, on arrays. It reports term indices and knows no column names."""
