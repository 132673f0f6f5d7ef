; This shell command can hold input, and with it any other command. Give `Command` the program and
; its arguments one by one, without a shell.

((call_expression
   function: (field_expression value: (call_expression) @flag)
   arguments: (arguments . (_) @command)) @match
  (#code? @flag ".*\\.arg\\(\"(-[a-z]*c|/[cC])\"\\)")
  (#calls? @match "*Command::new().arg().arg")
  (#match? @flag "new\\(\"([\\w/]*/)?((ba|da|z)?sh|cmd)\"")
  (#input? @command))

((call_expression
   function: (field_expression value: (call_expression) @shell)
   arguments: (arguments
     [(array_expression . (string_literal) @flag . (_) @command)
      (reference_expression (array_expression . (string_literal) @flag . (_) @command))])) @match
  (#match? @flag "\"(-[a-z]*c|/[cC])\"")
  (#calls? @match "*Command::new().args")
  (#match? @shell "\\(\"([\\w/]*/)?((ba|da|z)?sh|cmd)\"")
  (#input? @command))
