; This switches off the check of the server's certificate, so anyone on the network can pose as
; the server. Leave it on; for a private authority, pass its certificate as `verify=` or `cafile=`.

((call arguments: (argument_list (keyword_argument value: (false)) @match)) @call
  (#code? @match "verify=False")
  (#calls? @call "requests.*" "httpx.*" "niquests.*" "boto3.*" "*.get" "*.post" "*.put" "*.patch"
    "*.delete" "*.head" "*.request" "*.send" "*.client" "*Client"))

((keyword_argument value: [(false) (attribute) (string)]) @match
  (#code? @match "(verify_ssl|ssl_verify|verify_certs|validate_certs?)=False|cert_reqs=.*CERT_NONE.?"))

((call arguments: (argument_list (keyword_argument value: (false)) @match)) @call
  (#code? @match "ssl=False")
  (#calls? @call "aiohttp.*" "*.get" "*.post" "*.request"))

((assignment left: (attribute)) @match
  (#code? @match "(?i:.*(session|client|^s)\\.verify)=False|.*\\.check_hostname=False|.*\\.verify_mode=.*CERT_NONE"))

((assignment left: (attribute object: (_) @session) right: (false)) @match
  (#code? @match ".*\\.verify=False")
  (#resolves? @session "requests.*"))

((call) @match (#calls? @match ssl._create_unverified_context))

((assignment right: (_) @value) @match (#resolves? @value ssl._create_unverified_context))
