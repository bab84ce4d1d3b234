# Run with `promtool test rules alerts.test.yaml`.
rule_files: [alerts.yaml]
tests:
  - name: one process has rejected a change
    interval: 1m
    input_series:
      - { series: 'dagstack_config_source_healthy{job="shop",instance="a",source="etcd"}', values: 1+0x20 }
      - { series: 'dagstack_config_source_healthy{job="shop",instance="b",source="etcd"}', values: 0+0x20 }
      - { series: 'dagstack_config_fingerprint_info{job="shop",instance="a",content="new"}', values: 1+0x20 }
      - { series: 'dagstack_config_fingerprint_info{job="shop",instance="b",content="old"}', values: 1+0x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: ConfigSourceUnhealthy
        exp_alerts:
          - exp_labels: { job: shop, instance: b, source: etcd }
            exp_annotations: { summary: b runs old values from etcd }
      - eval_time: 20m
        alertname: ConfigDiffers
        exp_alerts:
          - exp_labels: { job: shop }
            exp_annotations: { summary: shop runs 2 different configurations }
  - name: a process counts once it has read its secrets
    interval: 1m
    input_series:
      - { series: 'dagstack_config_fingerprint_info{job="shop",instance="a",content="c",fingerprint="c-2"}', values: 1+0x40 }
      - { series: 'dagstack_config_fingerprint_info{job="shop",instance="b",content="c",fingerprint="c-1"}', values: 1+0x40 }
      - { series: 'dagstack_config_unfetched_secrets{job="shop",instance="a"}', values: 0+0x40 }
      - { series: 'dagstack_config_unfetched_secrets{job="shop",instance="b"}', values: 1+0x20 0+0x19 }
    alert_rule_test:
      - { eval_time: 20m, alertname: ConfigSecretsDiffer, exp_alerts: [] }
      - { eval_time: 40m, alertname: ConfigDiffers, exp_alerts: [] }
      - eval_time: 40m
        alertname: ConfigSecretsDiffer
        exp_alerts:
          - exp_labels: { job: shop, content: c }
            exp_annotations: { summary: Some processes of shop have missed a secret's rotation }
