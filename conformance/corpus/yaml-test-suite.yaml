# A sample whose one non-empty document is a map must load to that map, one with no content must load
# empty, and every other must be a parse_error. These are the exceptions.

# Valid YAML with a map at its root, refused by a rule of the file format. The error must mention the text.
refused:
  # A tag outside the core schema.
  2XXW: tag
  7FWL: tag
  CUP7: tag
  M5C3: tag
  UGM3: tag
  Z67P: tag
  # A map or a list used as a key.
  6BFJ: key
  6PBE: key
  KK5P: key
  LX3P: key
  M2N8/01: key
  M5DY: key
  Q9WF: key
  RZP5: key
  SBG9: key
  X38W: key
  XW4D: key
  # The empty key, twice.
  2JQS: duplicate

loaded:
  # The suite gives no JSON for these, most having a null key. A key is its text, so that one is "".
  4ABK: {unquoted: separate, "http://foo.com": null, omitted value: null}
  6M2F: {a: b, "": a}
  DFF7: {explicit: entry, implicit: entry, "": null}
  FRK4: {foo: null, "": bar}
  NHX8: {"": null}
  S3PD: {plain key: in-line value, "": null, quoted key: [entry]}
  SM9W/01: {"": null}
  # Invalid for their indentation alone, which is as loose in many real files.
  9C9N: {flow: [a, b, c]}
  DK95/01: {foo: bar baz}
  QB6E: {quoted: a b c}
