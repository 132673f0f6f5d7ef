; This runs text as code, so whoever controls the text controls the program. Use `JSON.parse` for
; data, and an object or a `Map` to choose a function by name.

([(call_expression) (new_expression)] @match
  (#calls? @match eval window.eval globalThis.eval global.eval self.eval))

([(call_expression) (new_expression)] @match
  (#calls? @match Function window.Function globalThis.Function vm.Script vm.compileFunction
    "vm.runIn*")
  (#argument-input? @match "0" "1" "2" "3"))

((call_expression) @match
  (#calls? @match setTimeout setInterval window.setTimeout window.setInterval)
  (#argument-match? @match "0" "^[\"'`]"))
