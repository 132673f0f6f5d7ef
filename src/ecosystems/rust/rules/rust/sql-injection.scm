; This SQL is built from input, which can then rewrite the statement. Keep the text fixed and bind
; the values as parameters.

((call_expression) @match
  (#calls? @match "*query" "*query_as" "*query_scalar" "*.query_row" "*.query_one" "*.execute"
    "*.execute_batch" "*.batch_execute" "*.prepare")
  (#argument-built? @match
    "(?is)\\b(select\\s.*\\bfrom|insert\\s.*\\binto|update\\s.*\\bset|delete\\s+from|(drop|alter)\\s+table)\\b"))
