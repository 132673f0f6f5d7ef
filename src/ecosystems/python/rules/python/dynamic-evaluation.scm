; This runs text as code, so whoever controls the text controls the program. Use
; `ast.literal_eval` or `json.loads` for data, and a dictionary or `getattr` to choose by name.

((call) @match
  (#calls? @match eval exec builtins.eval builtins.exec "__builtins__.eval" "__builtins__.exec"))

((call arguments: (argument_list . (identifier) @match))
  (#resolves? @match eval exec builtins.eval builtins.exec))
