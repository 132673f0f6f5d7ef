; This command can hold input, and with it other arguments or commands. Give `ProcessBuilder` the
; program and its arguments one by one, without a shell.

((method_invocation) @match
  (#calls? @match "*Runtime.getRuntime().exec")
  (#not-argument-match? @match "0" "^new ")
  (#argument-built? @match ""))

([(argument_list . (string_literal) @shell . (string_literal) @flag . (_) @command)
  (array_initializer . (string_literal) @shell . (string_literal) @flag . (_) @command)] @match
  (#match? @shell "[\"/]((ba|da|z)?sh|cmd(\\.exe)?)\"$")
  (#match? @flag "\"(-[a-z]*c|/[cC])\"")
  (#input? @command))
