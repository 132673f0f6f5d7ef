; This catches every error and drops it, which hides bugs. Catch only what you expect, or log or
; rethrow it.

((catch_clause body: (_) @body) @match
  (#code? @match "catch\\((\\.\\.\\.|(const)?std::exception.*)\\)\\{\\}")
  (#match? @body "^\\{\\s*\\}$"))

; A destructor or a C interface must not let anything out, and a comment is how one says so.
((catch_clause) @match
  (#code? @match "catch\\((\\.\\.\\.|(const)?std::exception.*)\\)\\{\\}")
  (#set! severity warning))
