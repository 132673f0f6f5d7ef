; This function is left as a stub. Write its body.

((function_definition declarator: (_) @identity body: (_) @body) @match
  (#code? @body "\\{(return(NULL|nullptr|false|true|0|-1|\\{\\})?;|abort\\(\\);)?\\}")
  (#match? @body "(?i)(//|/\\*) *(todo|fixme|implement (this|me|later)|your code|placeholder|stub\\b)"))
