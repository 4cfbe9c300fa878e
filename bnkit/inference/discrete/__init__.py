"""Exact answers on discrete nodes. Each question has a short file of its own."""
