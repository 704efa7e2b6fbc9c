"""From a query to hits. Each source has a module, and `searcher.py` lists them."""
