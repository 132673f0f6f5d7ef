; This function is left as a stub. Write its body.

((function_item name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{todo![({].*[)}];?\\}"))

((function_item name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{unimplemented![({].*[)}];?\\}")
  (#not-inside? @match impl_item trait_item))

((function_item name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{(Ok\\(\\(\\)\\)|None|false|true|0|\\w+::(new|default)\\(\\)|unimplemented!.*)?\\}")
  (#match? @body "(?i)(//|/\\*) *(todo|fixme|implement (this|me|later)|your code|placeholder|stub\\b)"))

; A trait can demand a method that a type has no use for.
((function_item name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{unimplemented![({].*[)}];?\\}")
  (#set! severity warning))
