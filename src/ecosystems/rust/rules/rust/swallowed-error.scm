; This drops an error, which hides bugs. Pass it on with `?`, or handle or log it.

((if_expression
   condition: (let_condition pattern: (_) @pattern) consequence: (_) @body !alternative) @match
  (#code? @pattern "Err\\(\\w*\\)")
  (#code? @body "\\{\\}"))

; Failure is often an ordinary answer, as from `parse` or `try_recv`.
((match_arm) @match (#code? @match "Err\\(_\\w*\\)=>(\\{\\}|\\(\\)),?") (#set! severity warning))
