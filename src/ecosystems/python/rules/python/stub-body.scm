; This function is left as a stub. Write its body.

((function_definition name: (_) @identity body: (_) @body) @match
  (#code? @body "raiseNotImplementedError.*")
  (#not-inside? @match class_definition if_statement try_statement function_definition)
  (#not-parent? @match decorated_definition))

((function_definition name: (_) @identity body: (_) @body) @match
  (#code? @body "pass|\\.\\.\\.|return(None|False|True|0|\\[\\]|\\{\\}|\"\"|'')?|raiseNotImplementedError.*|")
  (#match? @match "(?i)(#|[\"']) *(todo|fixme|implement (this|me|later)|your code|placeholder|stub\\b)"))

; Hooks, protocols and abstract methods look like this too. It is suspect where there was code.
((function_definition name: (_) @identity body: (_) @body) @match
  (#code? @body "pass|\\.\\.\\.|raiseNotImplementedError.*")
  (#not-parent? @match decorated_definition)
  (#inside? @match class_definition function_definition)
  (#set! severity off)
  (#set! if-rewritten review))

((function_definition name: (_) @identity body: (_) @body) @match
  (#code? @body "pass|\\.\\.\\.|raiseNotImplementedError.*")
  (#not-parent? @match decorated_definition)
  (#not-inside? @match class_definition function_definition)
  (#set! severity warning)
  (#set! if-rewritten review))

((decorated_definition (function_definition name: (_) @identity body: (_) @body) @match) @whole
  (#code? @body "pass|\\.\\.\\.|raiseNotImplementedError.*")
  (#not-match? @whole "@[\\w.]*(overload|abstract|group|singledispatch|hookspec)")
  (#set! severity off)
  (#set! if-rewritten review))
