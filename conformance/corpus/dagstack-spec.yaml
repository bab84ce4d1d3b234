# Where this library's result for a specification fixture is not simply the one in the manifest.

# These expect numbers and booleans from unquoted references. A substituted value is always a string,
# so the leaves are read through the typed getters.
typed_leaves: [basic_interpolation, interpolation_coerces_numeric]

# The manifest expects an empty path; the error names the key at fault.
error_paths:
  env_unresolved: database.password
  secret_unknown_scheme: database.password
  secret_env_var_missing_no_default: api.key
  secret_grammar_uppercase_scheme: k
  secret_grammar_missing_scheme_separator: k
  secret_token_mixed_with_text: k
  secret_env_query_rejected: k
  vault_multi_key_no_field: k

# The manifest leaves these calls to the runner.
calls:
  path_preservation_missing_leaf: {op: get_string, path: a.b.c_missing}
  validation_nested_path: {op: get_section, path: database, schema: pool}
  env_coerce_in_getsection: {op: get_section, path: database, schema: database}
  error_path_array_index: {op: get_section, path: database, schema: cluster}

# The published result of this key-order sample has an empty key where its input has U+E000.
corrected_witnesses:
  drift_witness_pua_vs_supplementary: "{\"\U00020000\":2,\"\uE000\":1}"
