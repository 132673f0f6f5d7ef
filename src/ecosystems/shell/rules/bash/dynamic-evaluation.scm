; This runs the value of a variable as code. Call the command directly, with its arguments in an
; array if they vary.

; `eval "$(tool init)"` is how many tools ask to be set up, so only variables count.
((command name: (_) @name argument: [
    (simple_expansion) (expansion) (string [(simple_expansion) (expansion)])
    (concatenation [(simple_expansion) (expansion)])]) @match
  (#eq? @name eval)
  (#not-match? @match "^eval set --"))

((pipeline (command name: (_) @download) (command) @shell) @match
  (#any-of? @download curl wget)
  (#match? @shell "^(sudo( -\\w+)* )?(ba|z)?sh\\b")
  (#set! message "This runs whatever the server sends. Download the file, check its hash, and then run it."))
