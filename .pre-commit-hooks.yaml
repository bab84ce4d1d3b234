- id: dagstack-config-check
  name: dagstack-config check
  description: Checks every environment of the configuration that dagstack.toml describes.
  entry: dagstack-config check --all-envs --strict --allow-unset
  language: system
  pass_filenames: false
  # Deleting a layer can break a configuration, and pre-commit runs no hook for a deleted file.
  always_run: true
