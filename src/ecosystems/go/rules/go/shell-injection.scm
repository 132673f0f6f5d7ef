; This shell command can hold input, and with it any other command. Give `exec.Command` the
; program and its arguments one by one, without a shell.

((call_expression
   arguments: (argument_list
     (interpreted_string_literal) @shell . (interpreted_string_literal) @flag . (_) @command)) @match
  (#match? @shell "[\"/]((ba|da|z)?sh|cmd(\\.exe)?)\"$")
  (#match? @flag "\"(-[a-z]*c|/[cC])\"")
  (#calls? @match "os/exec.Command*" "exec.Command*")
  (#input? @command))
