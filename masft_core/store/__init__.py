"""The only code that knows DuckDB: the schema, its migrations and the queries."""
