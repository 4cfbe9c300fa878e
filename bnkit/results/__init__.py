"""Labelled answers. Each has one `to_dict`, and one list of sections that every display shares."""
