"""The only SQL: connections, migrations, and a module for each table's queries."""
