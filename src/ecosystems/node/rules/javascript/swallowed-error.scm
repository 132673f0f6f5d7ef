; This catches every error and drops it, which hides bugs. Handle, log or rethrow it.

((catch_clause body: (_) @body) @match (#match? @body "^\\{\\s*\\}$"))

; JavaScript cannot catch by type, so a comment is how one says that a failure is expected.
((catch_clause body: (_) @body) @match (#code? @body "\\{\\}") (#set! severity warning))

((call_expression
   function: (member_expression property: (_) @method)
   arguments: (arguments (_ body: (statement_block) @body) @match))
  (#eq? @method catch)
  (#code? @body "\\{\\}")
  (#set! severity warning))
