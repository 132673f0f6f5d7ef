; This drops an error, which hides bugs. Return it, or handle or log it.

((if_statement condition: (_) @condition consequence: (_) @body !alternative) @match
  (#code? @condition "\\w*[eE]rr!=nil")
  (#match? @body "^\\{\\s*\\}$"))

((if_statement condition: (_) @condition consequence: (_) @body !alternative) @match
  (#code? @condition "\\w*[eE]rr!=nil")
  (#code? @body "\\{(return(nil,)*nil)?\\}")
  (#set! severity warning))

((assignment_statement) @match (#code? @match "_=err"))

((defer_statement) @match (#code? @match "deferfunc\\(\\)\\{(_=)?recover\\(\\)\\}\\(\\)"))
