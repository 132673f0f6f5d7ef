; This switches off the check of the server's certificate, so anyone on the network can pose as
; the server. Leave it on; for a private authority, pass its certificate.

((command name: (_) @name argument: (word) @match)
  (#eq? @name curl)
  (#match? @match "^(--insecure|-[fsSLOIiv]*k[a-zA-Z]*)$"))

((command name: (_) @name argument: (word) @match)
  (#eq? @name wget)
  (#eq? @match "--no-check-certificate"))

((variable_assignment) @match
  (#match? @match "^(GIT_SSL_NO_VERIFY=|NODE_TLS_REJECT_UNAUTHORIZED=[\"']?0)"))
