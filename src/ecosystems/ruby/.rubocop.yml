AllCops:
  TargetRubyVersion: 2.7
  NewCops: disable
  SuggestExtensions: false

Layout/LineLength:
  Max: 100

Metrics:
  Enabled: false

# The long names need a library, and the hooks load none.
Style/SpecialGlobalVars:
  Enabled: false
