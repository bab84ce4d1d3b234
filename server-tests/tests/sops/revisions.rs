//! An encrypted file's own checksum stands for its secrets in the revision and the fingerprint.

use server_tests::rotation::revision;

use crate::Project;

#[test]
fn a_rotation_shows_and_a_guess_cannot_be_tested() {
    let project = Project::new();
    for (name, plain) in [("app.yaml", "word: same\n"), ("app.env", "WORD=same\n")] {
        let load = || {
            let builder = project.builder(&project.key_file("key0"));
            let config = match name {
                "app.yaml" => builder.paths([project.path(name)]).load(),
                _ => builder.env_file(project.path(name)).load(),
            };
            config.map(|config| [revision(&config), config.fingerprint()]).unwrap()
        };
        project.encrypt(name, plain);
        let first = load();
        assert_eq!(load(), first);
        // Even the right guess gives other hashes.
        project.encrypt(name, plain);
        assert!(load().iter().zip(&first).all(|(second, first)| second != first), "{name}");
    }
}
