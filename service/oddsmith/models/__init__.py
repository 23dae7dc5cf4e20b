"""The jobs that users ask for: train, validate, predict, evaluate, explain and export."""
