; This function is left as a stub. Write its body.

((function_declaration name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{throw(new)?Error\\(.(?i:todo|(function |method )?(not (yet )?|un)implemented)[^;]*;?\\}"))

([(function_declaration name: (_) @identity body: (_) @body)
  (method_definition name: (_) @identity body: (_) @body)
  (variable_declarator name: (_) @identity value: (_ body: (statement_block) @body))] @match
  (#code? @body "\\{(return(null|undefined|false|true|0|\\[\\]|\\{\\}|\"\"|'')?|throw(new)?Error\\([^;]*)?;?\\}")
  (#match? @body "(?i)(//|/\\*) *(todo|fixme|implement (this|me|later)|your code|placeholder|stub\\b)"))

((variable_declarator name: (_) @identity value: (_ body: (statement_block) @body)) @match
  (#code? @body "\\{throw(new)?Error\\(.(?i:todo|(not (yet )?|un)implemented)[^;]*;?\\}"))

; Base classes and no-ops look like this too. It is suspect where there was code.
([(function_declaration name: (_) @identity body: (_) @body)
  (method_definition name: (_) @identity body: (_) @body)] @match
  (#code? @body "\\{(throw(new)?Error\\(.(?i:todo|(method )?(not (yet )?|un)implemented)[^;]*;?)?\\}")
  (#not-eq? @identity constructor)
  (#set! severity off)
  (#set! if-rewritten review))
