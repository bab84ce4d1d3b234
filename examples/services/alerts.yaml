# Alert rules for Prometheus. They take each job to be one service, whose processes should agree.
groups:
  - name: configuration
    rules:
      - alert: ConfigSourceUnhealthy
        expr: dagstack_config_source_healthy == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} runs old values from {{ $labels.source }}"
      - alert: ConfigDiffers
        expr: count by (job) (count by (job, content) (dagstack_config_fingerprint_info)) > 1
        for: 15m
        annotations:
          summary: "{{ $labels.job }} runs {{ $value }} different configurations"
      # A Python process that has not read all its lazy secrets cannot be compared.
      - alert: ConfigSecretsDiffer
        expr: >
          count by (job, content) (count by (job, content, fingerprint) (
            dagstack_config_fingerprint_info and on (job, instance) dagstack_config_unfetched_secrets == 0
          )) > 1
        for: 15m
        annotations:
          summary: "Some processes of {{ $labels.job }} have missed a secret's rotation"
