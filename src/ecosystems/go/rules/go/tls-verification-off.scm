; This switches off the check of the server's certificate, so anyone on the network can pose as
; the server. Leave it on; for a private authority, add its certificate to `RootCAs`.

([(keyed_element) (assignment_statement)] @match
  (#code? @match "InsecureSkipVerify:true|.*\\.InsecureSkipVerify=true"))
