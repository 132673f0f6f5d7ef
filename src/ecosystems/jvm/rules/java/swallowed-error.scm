; This catches an error and drops it, which hides bugs. Catch only what you expect, or log or
; rethrow it.

((catch_clause) @match
  (#code? @match "catch\\((final)?(Exception|RuntimeException|Throwable)\\w+\\)\\{\\}")
  (#not-match? @match " (ignored?|expected|unused|_)\\)"))

((catch_clause body: (_) @body) @match
  (#match? @body "^\\{\\s*\\}$")
  (#not-match? @match " (ignored?|expected|unused|_)\\)")
  (#set! severity warning))
