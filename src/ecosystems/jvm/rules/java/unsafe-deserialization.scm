; Loading this format can run code that is hidden in the data. Read a data format such as JSON
; into known types.

((object_creation_expression) @match (#calls? @match "*ObjectInputStream" "*XMLDecoder"))

((method_invocation) @match
  (#calls? @match "*.enableDefaultTyping" "*SerializationUtils.deserialize"))
