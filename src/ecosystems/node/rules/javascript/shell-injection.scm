; This shell command can hold input, and with it any other command. Use `execFile` or `spawn`
; with an array of arguments, and without `shell`.

((call_expression) @match
  (#calls? @match child_process.exec child_process.execSync shelljs.exec)
  (#argument-input? @match "0"))

((call_expression) @match
  (#calls? @match "child_process.spawn*" "child_process.execFile*" "execa*")
  (#argument-match? @match shell "^(true|[\"'])")
  (#not-argument-match? @match "1" "^\\[")
  (#argument-input? @match "0"))

((call_expression arguments: (arguments . (_) . (array))) @match
  (#calls? @match "child_process.spawn*" "child_process.execFile*" "execa*")
  (#argument-match? @match shell "^(true|[\"'])")
  (#argument-input? @match "0" "1"))

((arguments . (string) @shell . (array . (string) @flag . (_) @command)) @match
  (#match? @shell "['\"/](ba|da|z)?sh['\"]$")
  (#match? @flag "['\"]-[a-z]*c['\"]")
  (#input? @command))
