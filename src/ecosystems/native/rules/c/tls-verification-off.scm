; This switches off the check of the server's certificate, so anyone on the network can pose as
; the server. Leave it on; for a private authority, load its certificate.

((call_expression) @match
  (#calls? @match curl_easy_setopt)
  (#argument-match? @match "1" "^CURLOPT_SSL_VERIFY(PEER|HOST)$")
  (#argument-match? @match "2" "^(0L?|false|FALSE)$"))

((call_expression) @match
  (#calls? @match SSL_CTX_set_verify SSL_set_verify)
  (#argument-match? @match "1" "^SSL_VERIFY_NONE$"))
