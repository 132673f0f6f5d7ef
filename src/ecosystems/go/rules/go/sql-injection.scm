; This SQL is built from input, which can then rewrite the statement. Keep the text fixed and pass
; the values as parameters: `Query("... WHERE id = ?", value)`.

((call_expression) @match
  (#calls? @match "*.Query" "*.QueryContext" "*.QueryRow" "*.QueryRowContext" "*.Queryx" "*.Exec"
    "*.ExecContext" "*.MustExec" "*.Prepare" "*.PrepareContext" "*.Raw" "*.Get" "*.Select")
  (#argument-built? @match
    "(?is)\\b(select\\s.*\\bfrom|insert\\s.*\\binto|update\\s.*\\bset|delete\\s+from|(drop|alter)\\s+table)\\b"))
