; This catches every error and drops it, which hides bugs. Catch only the exceptions that you
; expect, or log or re-raise the rest.

((except_clause) @match
  (#code? @match "except(\\(?(.*,)?(Base)?Exception(,.*)?\\)?(as\\w+)?)?:(pass|\\.\\.\\.|continue)"))

((except_clause) @match
  (#code? @match "except((Base)?Exception(as\\w+)?)?:return(None|False|True|0|\\[\\]|\\{\\}|\"\"|'')?")
  (#set! severity warning))

((call) @match
  (#calls? @match contextlib.suppress)
  (#argument-match? @match "0" "^(Base)?Exception$")
  (#set! severity warning))
