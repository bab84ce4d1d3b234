#[test]
fn the_committed_files_match_the_option_types() {
    for (path, text) in dagstack_config_codegen::generated_files().unwrap() {
        let committed = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(committed == text, "{} is stale; run `make generate`", path.display());
    }
}
