# Zensical's configuration. ci/doc_site.py copies it beside the prepared pages, and adds each page that `nav` lacks.
site_name: dagstack-config
docs_dir: pages
site_dir: html
use_directory_urls: false
extra_css: [style.css]
# ci/doc_site_links.py checks the finished HTML instead, which has the generated pages' anchors too.
validation: { invalid_links: false, invalid_link_anchors: false }

theme:
  # A web font would be a request to another host.
  font: false
  features: [content.code.copy, content.tabs.link, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - attr_list
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.tabbed: { alternate_style: true }
  # The same anchors as GitHub makes.
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../bindings-python/python]
          options:
            allow_inspection: false
            extensions: [../../ci/doc_overloads.py]
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            overloads_only: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Guides:
      - Getting started: [guides/python.md, guides/node.md, guides/go.md, guides/rust.md]
      - Moving here: [guides/from-pydantic-settings.md, guides/from-viper.md, guides/from-dotenv.md]
      - guides/ci.md
      - guides/containers.md
      - guides/rotate-a-password.md
      - guides/roll-out-a-flag.md
      - guides/fleet.md
      - guides/testing.md
  - Reference:
      - Configuration:
          [settings.md, layers.md, format.md, env-file.md, arguments.md, references.md, reading.md, schemas.md, live.md,
          monitoring.md, errors.md]
      - Languages: [python.md, node.md, node-shipping.md, go.md, rust.md, any-program.md, command-line.md]
      - Remote sources: [sources.md, etcd.md, consul.md, postgresql.md, sqlite.md, http.md, kubernetes.md]
      - Secrets: [secrets.md, vault.md, clouds.md, sops.md]
      - Feature flags: [flags.md, flag-rules.md, flagd.md, ofrep.md]
      - The store: [store.md, store-storage.md, server.md, server-api.md, console.md, instances.md, rollouts.md]
      - platforms.md
      - migration.md
  - API:
      - Python: api/python.md
      - Node: api/node.md
      - Go: api/go.md
      - Rust: api/rust.md
  - Project: [comparison.md, performance.md, architecture.md, development.md, releasing.md]
