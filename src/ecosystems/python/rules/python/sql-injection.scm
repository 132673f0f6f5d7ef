; This SQL is built from input, which can then rewrite the statement. Keep the text fixed and pass
; the values as parameters: `execute("... WHERE id = ?", (value,))`.

((call) @match
  (#calls? @match "*.execute" "*.executemany" "*.executescript" "*.exec_driver_sql" "*.execute_sql"
    "*.query" "*.raw" "*.RawSQL" "*.sql" "*.fetch" "*.fetchrow" "*.fetchval" "*.fetch_all"
    "*.fetch_one" "*.read_sql" "*.read_sql_query" sqlalchemy.text sqlalchemy.sql.text)
  (#argument-built? @match
    "(?is)\\b(select\\s.*\\bfrom|insert\\s.*\\binto|update\\s.*\\bset|delete\\s+from|(drop|alter)\\s+table)\\b"))
