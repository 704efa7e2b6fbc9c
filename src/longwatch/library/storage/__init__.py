"""The library's SQLite file: its schema, its migrations and all the SQL."""
