; Loading this format can run code that is hidden in the data. Use `JSON.parse`.

((call_expression) @match
  (#calls? @match node-serialize.unserialize serialize-to-js.deserialize funcster.deepDeserialize
    cryo.parse))
