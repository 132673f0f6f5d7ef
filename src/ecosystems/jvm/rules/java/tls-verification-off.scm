; This switches off the check of the server's certificate or name, so anyone on the network can
; pose as the server. Leave it on; for a private authority, add it to a trust store.

((method_declaration name: (_) @identity body: (_) @body) @match
  (#eq? @identity checkServerTrusted)
  (#code? @body "\\{(return;)?\\}"))

((method_declaration name: (_) @identity parameters: (_) @parameters body: (_) @body) @match
  (#eq? @identity verify)
  (#match? @parameters SSLSession)
  (#code? @body "\\{returntrue;\\}"))

((method_invocation name: (_) @method arguments: (argument_list (_) @match))
  (#match? @method "[hH]ostnameVerifier$|^trustManager$|^loadTrustMaterial$")
  (#code? @match ".*(->true|NoopHostnameVerifier|ALLOW_ALL|InsecureTrustManager|TrustAllStrategy).*"))
