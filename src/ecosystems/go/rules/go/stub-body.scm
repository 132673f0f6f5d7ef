; This function is left as a stub. Write its body.

((function_declaration name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{panic\\(.(?i:todo|implement me|(not (yet )?|un)implemented).*\\)\\}"))

([(function_declaration name: (_) @identity body: (_) @body)
  (method_declaration name: (_) @identity body: (_) @body)] @match
  (#code? @body "\\{(return((nil|false|true|0|\"\"),?)*|panic\\(.*\\))?\\}")
  (#match? @body "(?i)(//|/\\*) *(todo|fixme|implement (this|me|later)|your code|placeholder|stub\\b)"))

; An interface can demand a method that a type has no use for.
((method_declaration name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{panic\\(.(?i:todo|implement me|(not (yet )?|un)implemented).*\\)\\}")
  (#set! severity warning)
  (#set! if-rewritten review))

((function_declaration name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{\\}")
  (#set! severity off)
  (#set! if-rewritten review))
