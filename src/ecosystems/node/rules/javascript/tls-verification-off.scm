; This switches off the check of the server's certificate, so anyone on the network can pose as
; the server. Leave it on; for a private authority, pass its certificate as `ca`.

((pair value: (false)) @match (#code? @match ".?(rejectUnauthorized|strictSSL).?:false"))

((assignment_expression) @match
  (#code? @match ".*(NODE_TLS_REJECT_UNAUTHORIZED(.\\])?=.?0.?|\\.rejectUnauthorized=false)"))
