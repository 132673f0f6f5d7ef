; This method is left as a stub. Write its body.

((method_declaration name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{thrownew\\w+\\(\"(?i:todo|not (yet )?implemented|unimplemented).*\\);\\}"))

((method_declaration name: (_) @identity body: (_) @body) @match
  (#code? @body "\\{(return(null|false|true|0|\"\")?;|thrownew\\w+\\(.*\\);)?\\}")
  (#match? @body "(?i)(//|/\\*) *(todo|fixme|implement (this|me|later)|your code|placeholder|stub\\b)"))
