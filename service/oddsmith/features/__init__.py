"""Columns to terms: each kind of column learns once, then encodes for ever."""
