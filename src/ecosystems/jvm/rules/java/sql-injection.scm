; This SQL is built from input, which can then rewrite the statement. Keep the text fixed, and set
; the values on a `PreparedStatement`.

((method_invocation) @match
  (#calls? @match "*.execute" "*.executeQuery" "*.executeUpdate" "*.prepareStatement" "*.addBatch"
    "*.createQuery" "*.createNativeQuery" "*.query" "*.queryForObject" "*.queryForList" "*.update"
    "*.rawQuery" "*.execSQL")
  (#argument-built? @match
    "(?is)\\b(select\\s.*\\bfrom|insert\\s.*\\binto|update\\s.*\\bset|delete\\s+from|(drop|alter)\\s+table)\\b"))
