; This runs text as code, so whoever controls the text controls the program. Parse the data with a
; library that only reads it.

((method_invocation) @match
  (#calls? @match "*.getEngineByName().eval" "*.getEngineByExtension().eval"
    "*GroovyShell().evaluate" "*SpelExpressionParser().parseExpression" "*MVEL.eval"
    "*Ognl.getValue")
  (#argument-input? @match "0"))

((method_invocation object: (_) @engine name: (_) @method) @match
  (#eq? @method eval)
  (#match? @engine "[eE]ngine(\\(\\))?$")
  (#argument-input? @match "0"))
