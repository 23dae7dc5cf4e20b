"""The linear model: a slope for each number, an effect for each level, and their inference."""
