# The base layer, with values that suit a laptop.
shop:
  greeting: Welcome
  max_items: ${MAX_ITEMS:-10}
  signing_key: laptop
flags:
  new_checkout:
    percentage: 50
