# The base layer, with values that suit a laptop.
shop:
  greeting: Welcome
  max_items: ${MAX_ITEMS:-10}
  signing_key: laptop
  cache_for: 30s
flags:
  new_checkout:
    percentage: 50
