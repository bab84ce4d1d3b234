# Applied when DAGSTACK_ENV=production.
shop:
  signing_key: ${secret:vault:secret/shop#signing_key}
