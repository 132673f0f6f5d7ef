; This shell command can hold input, and with it any other command. Start the program with
; `posix_spawn` or `execv` and an array of arguments.

((call_expression) @match
  (#calls? @match system popen _popen "std::system")
  (#argument-input? @match "0"))
