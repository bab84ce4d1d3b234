# The programs put the number of the round in the place of each ROUND.
round: ROUND
pool: {size: ROUND, name: pool-ROUND, hosts: [a-ROUND, b-ROUND]}
region: ${SOAK_REGION:-eu-ROUND}
password: ${secret:file:password}
key_ROUND: a key that no other round has
flags:
  rollout: {allow: [customer-ROUND], deny: [blocked-ROUND]}
