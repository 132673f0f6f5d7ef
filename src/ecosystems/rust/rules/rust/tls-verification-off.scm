; This switches off the check of the server's certificate, so anyone on the network can pose as
; the server. Leave it on; for a private authority, use `add_root_certificate`.

((call_expression function: (field_expression field: (_) @match) arguments: (_) @arguments)
  (#match? @match "danger_accept_invalid_(certs|hostnames)$")
  (#code? @arguments "\\(true,?\\)"))

((call_expression arguments: (arguments (scoped_identifier) @match))
  (#resolves? @match "*SslVerifyMode::NONE"))
