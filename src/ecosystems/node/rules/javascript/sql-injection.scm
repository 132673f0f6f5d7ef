; This SQL is built from input, which can then rewrite the statement. Keep the text fixed and pass
; the values as parameters: `query("... WHERE id = ?", [value])`.

((call_expression) @match
  (#calls? @match "*.query" "*.execute" "*.exec" "*.prepare" "*.raw" "*.unsafe" "*.run" "*.all"
    "*.get" "*.each" "*RawUnsafe")
  (#argument-built? @match
    "(?is)\\b(select\\s.*\\bfrom|insert\\s.*\\binto|update\\s.*\\bset|delete\\s+from|(drop|alter)\\s+table)\\b"))
