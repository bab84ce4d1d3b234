id: flags
name: Feature flags
description: Rollouts and kill switches
value:
  checkout_split_payment:
    description: New payment flow
    percentage: 25
    allow: [vip-1]
    deny: [load-test]
  search_suggestions:
    description: Suggestions under the search box
    default: true
  legacy_export:
    description: The old CSV export
    default: true
    killed: true
